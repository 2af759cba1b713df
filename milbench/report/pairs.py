"""Pairs of learners, as `Results.pairwise` gives them, in tables."""

import itertools
import math
from collections import defaultdict
from functools import cached_property
from typing import Any

from milbench.analysis import frames
from milbench.analysis.leaderboard import Standings
from milbench.analysis.pairwise import ACROSS, pairwise_of
from milbench.analysis.views import datasets_as_rivals
from milbench.analysis.wording import number_style, p_equals, p_text, percent, spelt
from milbench.report.table import Cell, Table, Tone, number

_ALL_PAIRS, _LARGEST_MATRIX, _LONGEST_NAME = 5, 30, 16
_FINDINGS: dict[Tone, str] = {"good": "A is better", "bad": "B is better", "muted": "cannot tell"}
_EVIDENCE = ["95% interval", "A better", "equivalent", "B better"]
_NOTE = "p is from the {}. The verdict's own test allows for all the pairs {}."


class Pairs:
    """The tests by one metric. A scope is the name of a data set, or None for the test across them."""

    def __init__(self, standings: Standings) -> None:
        self.standings, self.pairwise = standings, pairwise_of(standings)
        self.unfocused = pairwise_of(standings, focus=None)
        self.trials = {trials.name: trials for trials in standings.trials}

    @cached_property
    def rows(self) -> dict[str | None, dict[tuple[str, str], Any]]:
        """Pairs without the focus come from the test of all pairs."""
        rows = list(self.pairwise.frame().itertuples(index=False))
        if focus := self.standings.focus:
            rows += [
                row for row in self.unfocused.frame().itertuples(index=False) if focus not in (row.a, row.b)
            ]
        scopes = {name: name for name in self.trials} | {f"{ACROSS} (data set)": ACROSS, ACROSS: None}
        found: dict[str | None, dict[tuple[str, str], Any]] = defaultdict(dict)
        for row in rows:
            found[scopes[row.dataset]][row.a, row.b] = row
        return found

    @property
    def widest_scope(self) -> str | None:
        """What the verdict is about."""
        ranked = self.standings.ranked or self.standings.trials
        return None if len(self.standings.ranked) > 1 else ranked[0].name

    def style(self, scope: str | None) -> str:
        """The format of a difference."""
        standings = self.standings
        means = standings.sample(self.trials[scope]).means if scope else standings.means(standings.metric)
        return "+z" + number_style(means)

    def order(self, scope: str | None) -> list[str]:
        """The learners that have a rank: the focus, then the best first."""
        standings = self.standings
        order = standings.contenders_of(standings.order_on(self.trials[scope]) if scope else standings.order)
        return sorted((standings.learners[row] for row in order), key=lambda name: name != standings.focus)

    def between(self, scope: str | None, a: str, b: str) -> Any:
        """A row of `Results.pairwise`, turned so that `a` comes first; None for a learner and itself."""
        if (row := self.rows[scope].get((b, a))) is None:
            return self.rows[scope].get((a, b))
        sizes = {"difference": -row.difference, "low": -row.high, "high": -row.low}
        chances = {"chance_better": row.chance_worse, "chance_worse": row.chance_better}
        return row._replace(a=a, b=b, wins=row.losses, losses=row.wins, **sizes, **chances)

    def listed(self, scope: str | None, every_pair: bool = False) -> Table:
        """The pairs of the focus; or else every pair of a few learners, and of many the leader's."""
        order, style, focus = self.order(scope), self.style(scope), self.standings.focus
        pairs = list(itertools.combinations(order, 2))
        if focus or (not every_pair and len(order) > _ALL_PAIRS):
            pairs = pairs[: len(order) - 1]
        rows = [_cells(self.between(scope, a, b), style, across=not scope) for a, b in pairs]
        note = _NOTE.format(
            self.pairwise.method(scope or ACROSS), f"with {focus}" if focus else "of learners"
        )
        if scope:
            note += f" Equivalent means within {self.pairwise.rope:g}."
        return Table(_headings(across=not scope), rows, note, keys=2)

    def matrix(self, scope: str | None) -> Table:
        """Row against column. It is empty where the list holds every pair that the verdict is about."""
        order, style = self.order(scope), self.style(scope)
        shown = order[:_LARGEST_MATRIX] if len(order) > _ALL_PAIRS and not self.standings.focus else []

        def cell(row: Any) -> Cell:
            if row is None or math.isnan(row.difference):
                return Cell("", math.nan)
            hint = "" if math.isnan(row.p_cautious) else p_equals(row.p_cautious)
            if not scope:
                return Cell(f"{row.wins}–{row.losses}", row.wins - row.losses, _tone(row), hint)
            text = format(row.difference, style).replace("+0.", "+.").replace("-0.", "-.")
            return Cell(text, row.difference, _tone(row), hint)

        rows = (
            [Cell(f"{place}. {a}"), *(cell(self.between(scope, a, b)) for b in shown)]
            for place, a in enumerate(shown, 1)
        )
        note = (
            f"{'The row minus' if scope else 'Wins and losses of the row against'} the column. Bold on blue: "
            "the row is significantly better. Italic on orange: it is significantly worse."
        )
        if len(shown) < len(order):
            note += f" These are the best {len(shown)} of {len(order)} learners."
        return Table(["learner", *(str(place + 1) for place in range(len(shown)))], rows, note)

    def texts(self, scope: str | None) -> dict[str, Any]:
        """Each pair, by the learners' positions, for the page's script. That only turns a pair round."""
        place = {name: index for index, name in enumerate(self.standings.learners)}
        style = self.style(scope)
        return {
            f"{place[row.a]} {place[row.b]}": (
                [number(size, style).text for size in (row.difference, row.low, row.high)],
                (row.wins, row.ties, row.losses),
                [_p_cell(p_value).text for p_value in (row.p_value, row.p_cautious)],
                place.get(row.better),
            )
            for row in self.rows[scope].values()
        }


def data_pairs(standings: Standings) -> Table:
    """For each learner, data sets that hold the same bags, such as one cohort through two extractors."""
    if not datasets_as_rivals(standings.run):
        return Table([], [])
    frame = frames.data_pairs(standings.run, standings.metric).dropna(subset="difference")
    note = f"These data sets hold the same bags in the same folds. By {spelt(standings.metric)}."
    names = list(dict.fromkeys([*frame["a"], *frame["b"]]))
    if any(len(name) > _LONGEST_NAME for name in names):  # Two such names would leave no room for numbers.
        numbers = {name: f"set {place}" for place, name in enumerate(names, 1)}
        frame = frame.replace(dict.fromkeys(("a", "b", "better"), numbers))
        note += "".join(f" {short.capitalize()} is {name}." for name, short in numbers.items())
    rows, style = [], "+z" + number_style(standings.means(standings.metric))
    for row in frame.itertuples():
        cohort = getattr(row, "cohort", "")
        rows.append([f"{row.learner}, cohort {cohort}" if cohort else row.learner, *_cells(row, style)])
    return Table(["learner", *_headings()], rows, note, keys=3)


def _headings(across: bool = False) -> list[str]:
    return ["A", "B", "A – B", *(["wins–ties–losses"] if across else _EVIDENCE), "p", "verdict p", "finding"]


def _cells(row: Any, style: str, across: bool = False) -> list[Cell | str]:
    evidence = [Cell(f"{row.wins}–{row.ties}–{row.losses}", row.wins - row.losses)]
    if not across:
        chances = row.chance_better, row.chance_equivalent, row.chance_worse
        evidence = [Cell(f"{row.low:{style}} to {row.high:{style}}", row.low).or_dash()]
        evidence += [Cell(percent(chance), chance).or_dash() for chance in chances]
    tests = _p_cell(row.p_value), _p_cell(row.p_cautious), Cell(_FINDINGS[_tone(row)], tone=_tone(row))
    return [row.a, row.b, number(row.difference, style), *evidence, *tests]


def _tone(row: Any) -> Tone:
    return "good" if row.better == row.a else "bad" if row.better == row.b else "muted"


def _p_cell(p_value: float) -> Cell:
    return Cell(p_text(p_value), p_value).or_dash()
