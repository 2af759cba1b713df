"""The Markdown that `diff` prints, for a pull request."""

from typing import Any

import pandas as pd

from milbench.phrases import counted
from milbench.report.markup import markdown, markdown_text
from milbench.report.table import Cell, Table, number

_SECTIONS = {"worse": "Worse", "better": "Better", "within noise": "Past the threshold, but within the noise"}
_FINDINGS = {
    "worse": "slower",
    "better": "faster",
    "same": "within the threshold",
    "within noise": "cannot tell",
}
_COSTS = {
    "fit_seconds": "fit time (seconds)",
    "predict_seconds": "predict time (seconds)",
    "cpu_seconds": "processor time (seconds)",
    "peak_mb": "peak memory (MB)",
}


def comment(changes: pd.DataFrame, lost: pd.DataFrame, notes: list[str]) -> str:
    """Only what changed is listed, so that the comment stays short however large the runs are."""
    counts = {"regression": int((changes.verdict == "worse").sum()), "lost fold": len(lost)}
    found = [counted(count, word) for word, count in counts.items() if count]
    otherwise = "nothing got worse" if len(changes) else "nothing could be compared"
    if untold := int((changes.ratio.notna() & (changes.verdict == "within noise")).sum()):
        otherwise = f"no regression found, but it cannot tell for {counted(untold, 'time')}: raise --budget"
    blocks = [f"## milbench: {' and '.join(found) or otherwise}"]
    if len(lost):
        blocks += ["### Folds that worked before", markdown(_lost_table(lost))]
    timed, others = changes[changes.ratio.notna()], changes[changes.ratio.isna()]
    for verdict, heading in _SECTIONS.items():
        if rows := [_change_row(change) for change in others[others.verdict == verdict].itertuples()]:
            headings = ["Data", "Learner", "Measure", "Old", "New", "Change", "p"]
            blocks += [f"### {heading}", markdown(Table(headings, rows))]
    if len(timed):
        headings = ["Data", "Learner", "Measure", "Old", "New", "Ratio", "Interval", "Finding"]
        blocks += [
            "### Times, measured in turn",
            markdown(Table(headings, map(_timed_row, timed.itertuples()))),
        ]
    same = (changes.verdict == "same").sum()
    blocks += [
        f"{same} of {len(changes)} measures stayed within their thresholds.",
        *map(markdown_text, notes),
    ]
    return "\n\n".join(block.strip() for block in blocks)


def _change_row(change: Any) -> list[Cell | str]:
    if change.measure in _COSTS:
        style, size = ".3g", number(change.new / change.old if change.old else float("nan"), ".2f")
        size = Cell(f"× {size.text}", size.value)
    else:
        style, size = ".3f", number(change.new - change.old, "+.3f")
    values = number(change.old, style), number(change.new, style), size, number(change.p_value, ".2g")
    return [change.dataset, change.learner, _COSTS.get(change.measure, change.measure), *values]


def _timed_row(change: Any) -> list[Cell | str]:
    interval = f"{change.low:.2f} to {change.high:.2f}" if change.high < 1000 else "too few rounds"
    values = number(change.old, ".3g"), number(change.new, ".3g"), number(change.ratio, ".2f")
    return [
        change.dataset,
        change.learner,
        _COSTS[change.measure],
        *values,
        interval,
        _FINDINGS[change.verdict],
    ]


def _lost_table(lost: pd.DataFrame) -> Table:
    rows: list[list[Cell | str]] = [
        [dataset, learner, number(len(folds), "d"), status, folds.message.iloc[0].partition("\n")[0][:200]]
        for (dataset, learner, status), folds in lost.groupby(["dataset", "learner", "status"], sort=False)
    ]
    return Table(["Data", "Learner", "Folds", "Now", "Message"], rows)
