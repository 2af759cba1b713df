"""The pages of `curve` and `history`, in Chromium."""

import math

import pandas as pd
import pytest

from milbench.analysis.curves import Condition, Curves, Target
from milbench.data.files import write_text
from milbench.learning.bounds import SampleBound
from milbench.report.curve_page import write_curves

from .browsing import PHONE, marks, rows_of, text_faults


def test_the_curve_page_shows_open_intervals_as_open_and_a_bound_without_a_constant(visit, tmp_path):
    rows = [
        ("boxes", learner, bags, trial, "ok", "", True, scale * (1 + trial / 10) / bags)
        for learner, scale in (("quick", 4), ("slow", 400))
        for bags in (10, 100, 1000)
        for trial in range(3)
    ]
    trials = pd.DataFrame(
        rows, columns=["dataset", "learner", "bags", "trial", "status", "message", "exact", "error"]
    )
    theorems = {
        "quick": lambda *_: SampleBound("A", 2, 1, 2, 1e9),
        "slow": lambda *_: SampleBound("B", 2, 6, 10),
    }
    provenance = {"command": "", "settings": {"seed": 0}, "versions": {}}
    conditions = {"boxes": Condition(2, 2, True, True, None)}
    for name in ("figures/boxes.svg", "trials.csv", "index.html"):  # as version 0.1.0 left them
        write_text(tmp_path / name, "<title>Theory against practice · milbench</title>")
    write_curves(Curves(trials, Target(0.1, 0.1), conditions, theorems, None, provenance), tmp_path)
    assert not (tmp_path / "figures/boxes.svg").exists()
    page = visit(tmp_path / "index.html", PHONE)
    assert [row["bound"] for row in rows_of(page, "needed")] == ["1.0e+09", "O(d^2 r^6 (1/ε)^10)"]
    shapes = [
        (mark["label"], mark["shape"])
        for mark in marks(page, "#needed .mark-symbol path")
        if mark["shape"] != "circle"
    ]
    assert shapes == [("quick", "triangle-right"), ("slow", "triangle-right"), ("quick", "diamond")]
    assert text_faults(page) == []


@pytest.mark.parametrize("viewport", [None, PHONE])
def test_the_history_of_40_commits_can_be_read_and_shows_ranges_and_gaps(visit, tmp_path, viewport):
    from milbench.tracking.steps import Step
    from milbench.tracking.stored import Commit, Curve, Point
    from milbench.tracking.timeline import History

    commits = [Commit(f"{n:02d}abcdef01", n + 3 * (n >= 20), "message") for n in range(40)]
    curve = Curve("machine", "env", "bench", "mine", "fit_time", "musk1", "seconds")
    points = [
        Point(commit, math.nan if n == 30 else 0.02 + n / 1000, None) for n, commit in enumerate(commits)
    ]
    steps = [Step(curve, commits[n - 1], commits[n], 0.02, 0.04, "regression") for n in (10, 11, 12, 20)]
    History({curve: points}, steps, []).report(tmp_path / "history.html")
    page = visit(tmp_path / "history.html", viewport)
    assert text_faults(page) == []
    assert [(band["from"], band["x"]) for band in marks(page, ".mark-rect path")] == [
        ("19abcdef", "20abcdef")
    ]
    assert page.locator(".role-mark.mark-rule line").count() == 3
    assert page.locator(".mark-line path").get_attribute("d").count("M") == 2
