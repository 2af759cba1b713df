"""One metric on one data set: each learner's mean, its error, and the error of a difference between two."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import fdtri

from milbench.analysis.statistics import NOISE, Estimate, corrected_t, mean_of, round_off_noise, variance_of
from milbench.arrays import Array, Floats, Ints


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Each array has a row per learner. Differences are those of the learners `a` minus the learners `b`."""

    values: Floats
    """A column per fold or, for a pooled metric, per block of folds."""
    means: Floats
    complete: Array
    """Whether the learner finished every fold, and has a value wherever another learner has one."""
    bounds: tuple[float, float]
    pooled: bool = False

    @property
    def test(self) -> str:
        """What the p-values of `differences` come from."""
        raise NotImplementedError

    @property
    def own(self) -> Estimate:
        raise NotImplementedError

    def differences(self, a: Ints, b: Ints) -> Estimate:
        """By the published formula, which intervals and `p_value` follow."""
        raise NotImplementedError

    def evidence(self, a: Ints, b: Ints) -> Estimate:
        """As a verdict judges them."""
        raise NotImplementedError

    def dependence(self) -> Floats:
        """Rows that vary together as the learners' means do."""
        raise NotImplementedError

    @property
    def complete_means(self) -> Floats:
        return np.where(self.complete, self.means, np.nan)

    @cached_property
    def margins(self) -> Floats:
        return self.own.margin

    @cached_property
    def low(self) -> Floats:
        """With `high`, the 95% interval of each mean, which stays within the metric's range."""
        return np.clip(self._interval()[0], *self.bounds)

    @cached_property
    def high(self) -> Floats:
        return np.clip(self._interval()[1], *self.bounds)

    def _interval(self) -> tuple[Floats, Floats]:
        return self.means - self.margins, self.means + self.margins


@dataclass(frozen=True, kw_only=True)
class FoldSample(Sample):
    """From several test sets."""

    overlap: float
    """Nadeau and Bengio's correction: the ratio of test bags to training bags."""
    step: float
    """How far one bag moves the accuracy of a column."""
    repeated: bool
    """Whether the splits test the same bags more than once."""
    find_blocks: Callable[[], Floats] | None = None
    """Gives the complete learners' `values` spread over blocks of bags, where folds are too few to go by."""

    test = "corrected t-test"

    @property
    def own(self) -> Estimate:
        return corrected_t(self.values, self.overlap, self.step)

    def differences(self, a: Ints, b: Ints) -> Estimate:
        return corrected_t(self.values[a] - self.values[b], self.overlap, self.step)

    def evidence(self, a: Ints, b: Ints) -> Estimate:
        """With no credit for repeats, which bring no new bags, and with the variance that the bags show.

        Nadeau and Bengio's factor, 1/n + overlap, is too small for unstable learners once repeats have made
        1/n vanish (see benchmarks/false_alarms.py). Here 1/n counts as at least `overlap`.
        """
        plain = corrected_t(self.values[a] - self.values[b], 0, self.step)
        folds = np.maximum(plain.count, 1)
        shared = folds * self.overlap
        inflation = np.sqrt((np.maximum(1, shared) if self.repeated else 1) + shared)
        if self.blocks is None:
            return replace(plain, error=plain.error * inflation)
        width = self.blocks.shape[1]
        by_bags = corrected_t(self.blocks[a] - self.blocks[b], 0, self.step * width / self.values.shape[1])
        # Folds that differ more than their bags explain show a learner that is unstable from fit to fit.
        by_folds = plain.error / np.sqrt(fdtri(np.maximum(folds - 1, 1), width - folds, 0.9))
        error = np.maximum(by_bags.error, by_folds)
        # What they add is known only from the folds, so the degrees of freedom fall towards theirs.
        added = 1 - (by_bags.error / error) ** 2
        count = 1 + 1 / ((1 - added) / (width - 1) + added / np.maximum(folds - 1, 1))
        both = self.complete[a] & self.complete[b]
        return Estimate(
            plain.mean, np.where(both, error, plain.error) * inflation, np.where(both, count, plain.count)
        )

    def dependence(self) -> Floats:
        return self.values if self.blocks is None else self.blocks

    @cached_property
    def blocks(self) -> Floats | None:
        if self.find_blocks is None or self.complete.sum() < 2:
            return None
        found = self.find_blocks()
        if found.shape[1] < 2 * self.values.shape[1]:
            return None
        blocks = np.full((len(self.values), found.shape[1]), np.nan)
        blocks[self.complete] = found
        return blocks


@dataclass(frozen=True, kw_only=True)
class FixedSample(Sample):
    """From one test set. The columns of `values` are seeds, or the models of several folds."""

    units: int
    """How many groups, or single bags, were tested."""
    overlap: float
    """The ratio of test bags to training bags."""
    find_draws: Callable[[], Floats]
    """Gives each learner's value on each bootstrap resample of the units."""

    test = "bootstrap of the test set"

    @cached_property
    def draws(self) -> Floats:
        return self.find_draws()

    @property
    def own(self) -> Estimate:
        return self._estimate(self.values, self.draws)

    def differences(self, a: Ints, b: Ints) -> Estimate:
        return self._estimate(self.values[a] - self.values[b], self.draws[a] - self.draws[b])

    def evidence(self, a: Ints, b: Ints) -> Estimate:
        """A bootstrap cannot show what other training bags would do: Nadeau and Bengio's factor does."""
        estimate = self.differences(a, b)
        return replace(estimate, error=estimate.error * math.sqrt(1 + self.overlap))

    def dependence(self) -> Floats:
        parts = [self.draws, self.values / math.sqrt(self.values.shape[1])]
        centred = [(part - mean_of(part)[:, None]) / math.sqrt(part.shape[1]) for part in parts]
        return np.nan_to_num(np.hstack(centred))

    def _estimate(self, values: Floats, draws: Floats) -> Estimate:
        """The variance over resamples plus that over seeds, with Welch's degrees of freedom."""
        seeds, freedom = np.count_nonzero(~np.isnan(values), axis=1), max(self.units - 1, 1)
        of_bags = variance_of(draws) * self.units / freedom if self.units > 1 else np.full(len(draws), np.nan)
        of_seeds = np.nan_to_num(variance_of(values)) / np.maximum(seeds, 1)
        # Resamples that all agree do not prove a variance of zero: one more unit could differ.
        width = self.bounds[1] - self.bounds[0]
        step = width / self.units if math.isfinite(width) else NOISE
        of_bags = np.where(round_off_noise(np.sqrt(of_bags)) == 0, step**2, of_bags)
        variance = of_bags + of_seeds
        welch = variance**2 / (of_bags**2 / freedom + of_seeds**2 / np.maximum(seeds - 1, 1))
        return Estimate(mean_of(values), np.sqrt(variance), welch + 1)

    def _interval(self) -> tuple[Floats, Floats]:
        """Near the end of its range a metric varies less, so the interval leans away from that end."""
        (least, most), means, margins = self.bounds, self.means, self.margins
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            if math.isfinite(most - least):
                shares = _wilson((means - least) / (most - least), self.own, most - least, self.units)
                return least + (most - least) * shares[0], least + (most - least) * shares[1]
            end = least if math.isfinite(least) else most
            factor = np.exp(margins / np.abs(means - end))
            near, far = end + (means - end) / factor, end + (means - end) * factor
        usable = math.isfinite(end) & np.isfinite(far)
        low, high = np.minimum(near, far), np.maximum(near, far)
        return np.where(usable, low, means - margins), np.where(usable, high, means + margins)


def _wilson(shares: Floats, estimate: Estimate, width: float, units: int) -> tuple[Floats, Floats]:
    """Wilson's interval for a share of as many trials as would give this error."""
    spread = shares * (1 - shares)
    trials = np.where(spread > NOISE, spread / (estimate.error / width) ** 2, units)
    pull = (estimate.margin / estimate.error) ** 2 / trials
    centre = (shares + pull / 2) / (1 + pull)
    half = np.sqrt(pull * spread + pull**2 / 4) / (1 + pull)
    return centre - half, centre + half
