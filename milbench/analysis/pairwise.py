"""Every learner against every other, or one against the rest: on each data set, and across them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from milbench.analysis.keeping import kept
from milbench.analysis.leaderboard import Standings
from milbench.analysis.multiplicity import by_rotation, by_sign_flips
from milbench.analysis.statistics import (
    ALPHA,
    Estimate,
    holm,
    least_wilcoxon_p,
    mean_of,
    round_off_noise,
    signed_ranks,
    wilcoxon,
)
from milbench.analysis.trials import Trials
from milbench.arrays import Array, Floats, Ints, spans
from milbench.errors import InputError, suggestion

ROPE = 0.01
"""Differences up to this size count as practically equivalent."""
ACROSS = "all"
RUN_FOCUS = ""
"""Stands for the focus that the run was made with, if it had one."""
_VALUES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class PairwiseTables:
    """Square arrays: the entry in row a and column b describes learner a against learner b.

    `difference` and its `margin` are a minus b in the metric's units. All else speaks of better and worse.
    Pairs that were not tested hold NaN.
    """

    difference: Floats
    margin: Floats
    p_value: Floats
    p_cautious: Floats
    """What verdicts rest on: their own test, adjusted for the number of pairs."""
    wins: Ints
    ties: Ints
    chance_better: Floats
    ahead: Array
    """Whether a is the one that the test favours, and may be called better if it is significant."""

    @property
    def tests(self) -> int:
        """How many pairs have a p-value."""
        return int(np.triu(~np.isnan(self.p_value), 1).sum())

    def beats(self, level: float = ALPHA) -> Array:
        """Whether a is significantly better than b."""
        return np.asarray(self.ahead & (self.p_cautious <= level))

    def chances(self, a: Ints | int, b: Ints | int) -> tuple[Floats, Floats, Floats]:
        """That a is better than b, practically equivalent, and worse."""
        better, worse = self.chance_better[a, b], self.chance_better[b, a]
        return better, np.maximum(1 - better - worse, 0), worse


class Pairwise:
    """The tests on each data set, and `across` them where there are several.

    With a `focus`, only that learner's pairs are tested, and so only they are corrected for.
    """

    def __init__(self, standings: Standings, rope: float = ROPE, focus: str | None = None) -> None:
        self.standings, self.rope, self.focus = standings, rope, focus
        count = len(standings.learners)
        if self.focus is None:
            self._a, self._b = np.triu_indices(count, 1)
        elif self.focus in standings.learners:
            self._b = np.delete(np.arange(count), standings.learners.index(self.focus))
            self._a = np.full(count - 1, standings.learners.index(self.focus))
        else:
            hint = suggestion(self.focus, standings.learners)
            raise InputError(f'focus="{self.focus}" is none of the learners. {hint}')

    @cached_property
    def on(self) -> dict[str, PairwiseTables]:
        return {trials.name: self._on(trials) for trials in self.standings.trials}

    @cached_property
    def across(self) -> PairwiseTables | None:
        return self._across() if len(self.standings.trials) > 1 else None

    @property
    def least_p(self) -> float:
        """The least adjusted p-value that the test across data sets is sure to be able to give."""
        tests = np.isin(self._a, self.standings.contenders) & np.isin(self._b, self.standings.contenders)
        return min(1.0, max(1, int(tests.sum())) * least_wilcoxon_p(len(self.standings.families)))

    def method(self, dataset: str = ACROSS) -> str:
        """The name of the test behind `p_value`, on one data set or across them."""
        trials = next((trials for trials in self.standings.trials if trials.name == dataset), None)
        return "Wilcoxon signed-rank test" if trials is None else self.standings.sample(trials).test

    def rank_interval(self, dataset: str | None = None) -> tuple[Floats, Floats]:
        """Each learner's best and worst rank that the tests allow, on one data set or across them.

        They hold for all learners together. With a focus, only that learner's is narrow.
        """
        standings = self.standings
        if dataset is None and len(standings.ranked) == 1:
            dataset = standings.ranked[0].name
        tables = self.across if dataset is None else self.on[dataset]
        count, ranked = len(standings.learners), np.ix_(standings.contenders, standings.contenders)
        best, worst = np.full((2, count), np.nan)
        if tables is not None:
            beats = tables.beats()[ranked]
            best[standings.contenders] = 1 + beats.sum(axis=0)
            worst[standings.contenders] = len(beats) - beats.sum(axis=1)
        return best, worst

    def frame(self) -> pd.DataFrame:
        scopes = [
            (f"{name} (data set)" if name == ACROSS else name, tables) for name, tables in self.on.items()
        ]
        if self.across:
            scopes.append((ACROSS, self.across))
        return pd.concat([self._rows(name, tables) for name, tables in scopes], ignore_index=True)

    def _rows(self, dataset: str, tables: PairwiseTables) -> pd.DataFrame:
        a, b = self._a, self._b
        names, beats = np.array(self.standings.learners, dtype=object), tables.beats()
        difference, margin = tables.difference[a, b], tables.margin[a, b]
        least, most = self.standings.run.metrics[self.standings.metric].bounds
        better, equivalent, worse = tables.chances(a, b)
        return pd.DataFrame(
            {
                "dataset": dataset,
                "a": names[a],
                "b": names[b],
                "difference": difference,
                "p_value": tables.p_value[a, b],
                "p_adjusted": holm(tables.p_value[a, b]),
                "p_cautious": tables.p_cautious[a, b],
                "better": np.where(beats[a, b], names[a], np.where(beats[b, a], names[b], "")),
                "low": np.maximum(difference - margin, least - most),
                "high": np.minimum(difference + margin, most - least),
                "chance_better": better,
                "chance_equivalent": equivalent,
                "chance_worse": worse,
                "wins": tables.wins[a, b],
                "ties": tables.ties[a, b],
                "losses": tables.wins[b, a],
                "n": tables.wins[a, b] + tables.ties[a, b] + tables.wins[b, a],
            }
        )

    def _square(self, forward: Array, backward: Array, elsewhere: float = np.nan) -> Array:
        count = len(self.standings.learners)
        entries = np.full((count, count), elsewhere, dtype=forward.dtype)
        entries[self._a, self._b], entries[self._b, self._a] = forward, backward
        return entries

    def _in_parts(self, width: int, function: Callable[[Ints, Ints], tuple[Array, ...]]) -> list[Array]:
        """A function of pairs, a few at a time to bound the memory where there are many folds."""
        parts = spans(0, max(len(self._a), 1), max(_VALUES_AT_ONCE // width, 1))
        return [
            np.concatenate(found)
            for found in zip(*(function(self._a[p], self._b[p]) for p in parts), strict=True)
        ]

    def _estimates(self, trials: Trials, find: Callable[[Ints, Ints], Estimate]) -> Estimate:
        def parts(a: Ints, b: Ints) -> tuple[Array, ...]:
            found = find(a, b)
            return found.mean, found.error, found.count

        return Estimate(*self._in_parts(len(trials.splits), parts))

    def _on(self, trials: Trials) -> PairwiseTables:
        """On the folds that both learners finished."""
        sample, sign = self.standings.sample(trials), self.standings.sign
        a, b, square = self._a, self._b, self._square
        found = self._estimates(trials, sample.differences)
        evidence = self._estimates(trials, sample.evidence)
        p_cautious = by_rotation(evidence.p_value, sample.dependence(), a, b)
        wins, ties, losses = self._in_parts(
            len(trials.splits), lambda a, b: _tally(sign * (sample.values[a] - sample.values[b]))
        )
        gain = round_off_noise(sign * found.mean)
        above, below = found.chance_above(self.rope), found.chance_below(-self.rope)
        return PairwiseTables(
            difference=round_off_noise(square(found.mean, -found.mean)),
            margin=square(found.margin, found.margin),
            p_value=square(found.p_value, found.p_value),
            p_cautious=square(p_cautious, p_cautious),
            wins=square(wins, losses, 0),
            ties=square(ties, ties, 0),
            chance_better=square(above, below) if sign > 0 else square(below, above),
            # The folds that a learner failed on may be those that it would have lost.
            ahead=square((gain > 0) & sample.complete[a], (gain < 0) & sample.complete[b], False),
        )

    def _across(self) -> PairwiseTables:
        """Signed-rank tests, in which a family of data sets counts once."""
        standings, square = self.standings, self._square
        means = standings.sign * standings.means(standings.metric).T
        gains = means[self._a] - means[self._b]
        # +1 where only b lacks the data set, and -1 where only a does.
        forfeits = np.isnan(means[self._b]).astype(int) - np.isnan(means[self._a])
        forfeits[~(np.isin(self._a, standings.contenders) & np.isin(self._b, standings.contenders))] = 0
        _, charged = self._by_family(gains, forfeits)
        tested = np.count_nonzero(~np.isnan(standings.by_family(gains)), axis=1) > 1
        p_values = np.where(tested, wilcoxon(charged)[1], np.nan)

        lead, charged = self._by_family(gains / self._errors(), forfeits)
        ranks = signed_ranks(charged)
        p_cautious = np.full(len(gains), np.nan)
        if tested.any():
            p_cautious[tested] = by_sign_flips(ranks[tested])
        if self.least_p > ALPHA:  # The verdict then spends its false alarms on the single data sets.
            p_cautious = np.maximum(p_cautious, self.least_p)
        lead = np.where(np.sign(ranks.sum(axis=1)) == lead, lead, 0)

        wins, ties, losses = _tally(np.where(forfeits == 0, gains, forfeits))
        difference, nothing = standings.sign * mean_of(gains), np.full(len(gains), np.nan)
        return PairwiseTables(
            difference=round_off_noise(square(difference, -difference)),
            margin=square(nothing, nothing),
            p_value=square(p_values, p_values),
            p_cautious=square(p_cautious, p_cautious),
            wins=square(wins, losses, 0),
            ties=square(ties, ties, 0),
            chance_better=square(nothing, nothing),
            ahead=square(lead > 0, lead < 0, False),
        )

    def _by_family(self, gains: Floats, forfeits: Ints) -> tuple[Floats, Floats]:
        """Who leads (1 for a, -1 for b), and each family's gain.

        A data set that only the learner in the lead lacks counts as its heaviest loss.
        """
        lead = np.sign(signed_ranks(self.standings.by_family(gains)).sum(axis=1))[:, None]
        lost = (forfeits != 0) & (forfeits == -lead)
        return lead[:, 0], self.standings.by_family(
            np.where(lost, np.where(lead > 0, -np.inf, np.inf), gains)
        )

    def _errors(self) -> Floats:
        """How precisely each data set measures each difference. One that cannot say gets the mean."""
        ranked = self.standings.ranked
        errors = np.full((len(self._a), len(ranked)), np.nan)
        for column, trials in enumerate(ranked):
            errors[:, column] = self._estimates(trials, self.standings.sample(trials).differences).error
        return np.where(np.isnan(errors), np.nan_to_num(mean_of(errors), nan=1)[:, None], errors)


def pairwise_of(standings: Standings, focus: str | None = RUN_FOCUS, rope: float = ROPE) -> Pairwise:
    return _pairwise(standings, standings.focus if focus == RUN_FOCUS else focus, rope)


@kept
def _pairwise(standings: Standings, focus: str | None, rope: float) -> Pairwise:
    return Pairwise(standings, rope, focus)


def _tally(gains: Floats) -> tuple[Ints, Ints, Ints]:
    """The wins, the ties and the losses along the last axis."""
    gains = round_off_noise(gains)
    return (gains > 0).sum(axis=-1), (gains == 0).sum(axis=-1), (gains < 0).sum(axis=-1)
