"""What the tests of `tune` share. Their budget is ample, so trials or calls end a run, and not the clock."""

import contextlib
import sqlite3

PROBLEM = "matmul.tw -D m=24 -D n=24 -D l=24 --target cpu:portable --threads 1"
TUNE = f"tune {PROBLEM} --study k.study --budget 10m"


def query(tw, statement):
    with contextlib.closing(sqlite3.connect(f"file:{tw.directory}/k.study?mode=ro", uri=True)) as study:
        return study.execute(statement).fetchall()


def trials_of(tw, proposer, columns):
    return query(
        tw,
        f"SELECT {columns} FROM trials JOIN variants ON variant = variants.id "
        f"WHERE proposer = '{proposer}' AND NOT final ORDER BY trials.id",
    )
