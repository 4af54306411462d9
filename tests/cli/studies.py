"""What the tests of `tune` share. Their budget is ample, so trials or calls end a run, and not the clock."""

import contextlib
import sqlite3

PROBLEM = "matmul.tw -D m=24 -D n=24 -D l=24 --target cpu:portable --threads 1"
TUNE = f"tune {PROBLEM} --study k.study --budget 10m"


def query(tw, statement):
    with contextlib.closing(sqlite3.connect(f"file:{tw.directory}/k.study?mode=ro", uri=True)) as study:
        return study.execute(statement).fetchall()


def trials_of(tw, proposer, columns):
    """Without the finals, and the rematch that a leader gets."""
    earlier = "SELECT 1 FROM trials old WHERE old.variant = trials.variant AND old.id < trials.id"
    rematch = f"rival IN (SELECT id FROM variants WHERE proposer = 'recipe') AND EXISTS ({earlier})"
    return query(
        tw,
        f"SELECT {columns} FROM trials JOIN variants ON variant = variants.id "
        f"WHERE proposer = '{proposer}' AND NOT final AND ({rematch}) IS NOT TRUE ORDER BY trials.id",
    )
