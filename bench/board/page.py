"""The scoreboard's page and the README's headline figures, as Markdown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from results import Score, Table, describe_threads, markdown_table

from board.machines import Machine
from board.sections import HEADLINES, SECTIONS, Section

WORST_SHOWN = 10
HEADLINE_START = "<!-- bench/scoreboard.py writes this table -->\n"
HEADLINE_END = "<!-- end of the table -->\n"
INTRODUCTION = """# Scoreboard

`./dev scoreboard` measures these figures and writes this page, so edits to it are lost.
[Performance](performance.md) has the methods, and why some rows lose.

A cell has the **ratio to the peer**, where above 1 is faster, and Tilewright's own rate.
Every result passed its check. The schedules are the untuned recipes', except for tuning and the tutorial's
stages, which do not count among the worst ratios.
"""


@dataclass(frozen=True)
class Column:
    """A table, as one machine measured it."""

    label: str
    table: Table


def columns_by_title(machines: Sequence[Machine], section: Section) -> dict[str, list[Column]]:
    found: dict[str, list[Column]] = {}
    for machine in machines:
        for table in machine.sections[section.name].tables if section.name in machine.sections else []:
            found.setdefault(table.title, []).append(
                Column(machine.name + describe_threads(table.threads), table)
            )
    return found


def all_columns(machines: Sequence[Machine]) -> list[Column]:
    return [
        each
        for section in SECTIONS
        for group in columns_by_title(machines, section).values()
        for each in group
    ]


def plotted_columns(machines: Sequence[Machine], section: Section) -> dict[str, list[Column]]:
    found = columns_by_title(machines, section)
    titles = section.plot.tables if section.plot else []
    return {
        title: found[title] for title in titles if any(each.table.ratios() for each in found.get(title, []))
    }


def distinct(words: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, words)))


def describe_score(score: Score | None) -> str:
    if score is None:
        return ""
    if score.rate is None:
        return "failed"
    rate = f"{score.rate:,.0f}" if score.rate >= 10 else f"{score.rate:.2g}"
    details = "; ".join(filter(None, [rate, score.remark]))
    return f"**{score.ratio:.2f}** ({details})" if score.ratio else f"no peer ({details})"


def side_by_side(columns: Sequence[Column]) -> str:
    scores = [{score.case: score for score in column.table.scores} for column in columns]
    rows = [
        [
            case,
            *(describe_score(each.get(case)) for each in scores),
            ", ".join(distinct(each[case].peer for each in scores if case in each)),
        ]
        for case in distinct(case for each in scores for case in each)
    ]
    if len(rows) > 2:
        rows.append(["geometric mean", *(describe_mean(column.table) for column in columns)])
    return markdown_table(["case", *(f"{each.label}: {each.table.unit}" for each in columns), "peer"], rows)


def describe_mean(table: Table) -> str:
    """A mean without the cases that failed would flatter."""
    ratios = table.ratios()
    return f"**{geometric_mean(ratios.values()):.2f}**" if len(ratios) == len(table.scores) > 0 else ""


def describe_section(machines: Sequence[Machine], section: Section) -> list[str]:
    parts = [f"## {section.title}\n", section.legend + "\n"]
    for machine in machines:
        for command in machine.sections[section.name].failed if section.name in machine.sections else []:
            parts.append(f"**`bench/{command}` failed on {machine.name}**, so rows may be missing.\n")
    if section.plot and plotted_columns(machines, section):
        parts.append(f"![{section.title}: {section.plot.axis}](images/{section.plot.name}.svg)\n")
    for title, columns in columns_by_title(machines, section).items():
        parts.append(f"### {title}\n")
        if columns[0].table.unit:
            parts.append(side_by_side(columns))
            continue
        for column in columns:
            parts += [f"{column.label}:\n", markdown_table(column.table.header, column.table.rows)]
    return parts


def describe_machines(machines: Sequence[Machine]) -> str:
    lines = []
    for machine in machines:
        versions = distinct(
            f"{name} {number}" for table in machine.tables() for name, number in table.versions.items()
        )
        dates = sorted({measurement.date for measurement in machine.sections.values()})
        lines.append(
            f"- **{machine.name}**: {machine.hardware}. {machine.software}. "
            f"Peers: {', '.join(versions) or 'none'}. Measured on {' and '.join(dates)}.\n"
        )
    return "".join(lines)


def describe_worst(machines: Sequence[Machine]) -> str:
    races = [
        (score.ratio, [f"{column.table.title}: {score.case}", column.label, score.peer])
        for column in all_columns(machines)
        for score in column.table.scores
        if column.table.unit and score.ratio
    ]
    rows = [[*cells, f"**{ratio:.2f}**"] for ratio, cells in sorted(races)[:WORST_SHOWN]]
    return markdown_table(["case", "machine", "peer", "ratio"], rows)


def page_text(machines: Sequence[Machine]) -> str:
    parts = [INTRODUCTION, describe_machines(machines), "## The worst ratios\n", describe_worst(machines)]
    for section in SECTIONS:
        if any(section.name in machine.sections for machine in machines):
            parts += describe_section(machines, section)
    return "\n".join(parts)


def headline_table(machines: Sequence[Machine]) -> str:
    rows = [
        [
            headline.kernels,
            column.label,
            headline.peer or " or ".join(distinct(score.peer for score in column.table.scores)),
            mean.strip("*"),
            f"{min(column.table.ratios().values()):.2f}",
        ]
        for headline in HEADLINES
        for column in all_columns(machines)
        if column.table.title == headline.table and (mean := describe_mean(column.table))
    ]
    return markdown_table(["kernel", "machine", "peer", "geometric mean", "worst size"], rows)


def with_headlines(readme: str, machines: Sequence[Machine]) -> str:
    """Unchanged if it has no place for them."""
    before, start, rest = readme.partition(HEADLINE_START)
    _, end, after = rest.partition(HEADLINE_END)
    return f"{before}{start}\n{headline_table(machines)}\n{end}{after}" if end else readme
