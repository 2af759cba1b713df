"""Results in a terminal or a pipe. Nothing is cut off: a table that is too wide is printed in parts."""

import textwrap

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from milbench.analysis.details import Remark, remarks
from milbench.analysis.wording import spelt
from milbench.report import boards, origins
from milbench.report.pairs import data_pairs
from milbench.report.rankings import Rankings
from milbench.report.table import GAP, Cell, Table, one_line
from milbench.results.records import Run

_STYLES = {"": "", "best": "bold", "good": "blue", "bad": "red", "muted": "dim"}
_MOST_ITEMS, _LONGEST_MESSAGE = 20, 600
_MOST_BOARDS, _MOST_ROWS = 10, 200
"""Past both, only the ranking across the data sets is printed."""


def show(run: Run, console: Console) -> None:
    """The leaderboards, the verdict, and what went wrong."""
    rankings = Rankings(run)
    count = len(rankings.test_sets)
    floods = count > _MOST_BOARDS and count * len(run.learners) > _MOST_ROWS
    if floods:
        _print_wrapped(f"The report has a leaderboard for each of the {count} test sets.", console, "dim")
    for title, test_set in () if floods else rankings.test_sets.items():
        if (trials := test_set.trials).data.shifted is None:
            _print_items(f"{title}: {test_set.description}", trials.data.notes, console, always=True)
            print_table(boards.dataset_board(test_set.pairs, trials, brief=True), console)
    tables = {}
    for pairs in rankings.covering():
        count, by = len(pairs.standings.ranked), spelt(pairs.standings.metric)
        if count > 1:
            tables[f"Across {count} data sets, by {by}"] = boards.overall_board(pairs, brief=True)
        tables[f"Subgroups, by {by}"] = boards.subgroups(rankings.subgroups, pairs.standings.metric)
        tables[f"Data sets with the same bags, by {by}"] = data_pairs(pairs.standings)
    for heading, table in (tables | {"Tests of MIL assumptions": boards.assumptions(run)}).items():
        if table.rows:
            print_heading(heading, console)
            print_table(table, console)
    tuned = boards.tuned_settings(run).rows
    _print_items(
        "Tuned settings", [f"{who.text} on {data.text}: {s.text}" for data, who, s in tuned], console
    )
    print_heading("Verdict", console)
    for paragraph in rankings.verdict():
        _print_wrapped(paragraph, console)
    _print_items("Take care", rankings.caveats(), console)
    for heading, statuses in boards.REMARKS.items():
        _print_items(heading, [_summary(remark) for remark in remarks(run, *statuses)], console)
    _print_items("Stored folds", origins.reuse(run), console)


def print_table(table: Table, console: Console) -> None:
    for number, part in enumerate(table.folded(console.width)):
        lines, widths, numeric = [Text()] if number else [], part.widths, part.numeric
        for row in [[Cell(heading, tone="best") for heading in part.headings], *part.rows]:
            line = Text()
            for cell, width, to_the_right in zip(row, widths, numeric, strict=True):
                text = one_line(cell.text)
                padding = " " * (width - cell_len(text))
                line.append(padding if to_the_right else "").append(text, _STYLES[cell.tone])
                line.append(("" if to_the_right else padding) + " " * GAP)
            line.rstrip()
            lines.append(line)
        console.print(Text("\n").join(lines), soft_wrap=True)
    _print_wrapped(table.note, console, "dim")


def print_heading(text: str, console: Console) -> None:
    console.print()
    _print_wrapped(text, console, "bold cyan")


def _summary(remark: Remark) -> str:
    message = remark.first.outcome.message
    return (
        f"{remark.heading}:\n{message[:_LONGEST_MESSAGE]}{'...' if len(message) > _LONGEST_MESSAGE else ''}"
    )


def _print_items(heading: str, items: list[str], console: Console, always: bool = False) -> None:
    if items or always:
        print_heading(heading, console)
    for item in items[:_MOST_ITEMS]:
        for number, line in enumerate(item.splitlines()):
            _print_wrapped(line, console, indents=("  " if number else "- ", "  "))
    if len(items) > _MOST_ITEMS:
        _print_wrapped(f"There are {len(items) - _MOST_ITEMS:,} more in the report.", console, "dim")


def _print_wrapped(text: str, console: Console, style: str = "", indents: tuple[str, str] = ("", "")) -> None:
    """A name or a message must not move the cursor."""
    wrapper = textwrap.TextWrapper(console.width, *indents, break_long_words=False, break_on_hyphens=False)
    for line in wrapper.wrap(one_line(text)):
        console.print(Text(line, style), soft_wrap=True)
