"""One data set's records, lined up so that learners can be compared fold by fold."""

from collections import defaultdict
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np

from milbench.analysis.keeping import kept
from milbench.analysis.pooling import Tested, deal_blocks, pool, pooled_values, pseudo_values
from milbench.analysis.resampling import bootstrap_draws, jackknife_blocks, reads_only_bags, units_of
from milbench.analysis.samples import FixedSample, FoldSample, Sample
from milbench.analysis.statistics import NOISE, mean_of
from milbench.arrays import Array, Floats, Ints
from milbench.data.splits import Split
from milbench.metrics import Metric
from milbench.results.outcome import Outcome
from milbench.results.records import COSTS, Record, Run

_NOT_RUN = Outcome("skipped", "This fold has not been run.")
_FEW_FOLDS = 20
"""Up to so many folds say too little about their own variance, and the bags are asked instead."""


class Trials:
    """Every learner on every split of one data set. `records` has a row per learner."""

    def __init__(self, run: Run, name: str, records: list[Record]) -> None:
        self.name, self.data = name, run.datasets[name]
        self.learners, self.metrics = run.learners, run.metrics
        splits = {(record.split.repeat, record.split.fold): record.split for record in records}
        self.splits = [splits[key] for key in sorted(splits)]
        found = {(record.learner, record.split.repeat, record.split.fold): record for record in records}
        self.records = [
            [
                found.get((learner, s.repeat, s.fold)) or Record(name, learner, s, _NOT_RUN, {})
                for s in self.splits
            ]
            for learner in self.learners
        ]
        statuses = np.array([[record.outcome.status for record in row] for row in self.records])
        self.ok, self.skipped = statuses == "ok", statuses == "skipped"
        self.failed = ~(self.ok | self.skipped)

    def tested(self, row: int) -> list[Tested]:
        """The folds that this learner finished."""
        return [(r.split.test, r.outcome) for r in self.records[row] if r.outcome.status == "ok"]

    @cached_property
    def costs(self) -> dict[str, Floats]:
        """Each learner's mean times and memory over the folds that it finished."""
        spent = {
            name: np.array([[getattr(record.outcome, name) for record in row] for row in self.records], float)
            for name in COSTS
        }
        return {name: mean_of(np.where(self.ok, values, np.nan)) for name, values in spent.items()}

    @cached_property
    def did_not_learn(self) -> Ints:
        """For each learner, on how many folds its fit never beat the constant prediction."""
        return np.array(
            [sum(bool(r.outcome.facts.get("did_not_learn")) for r in row) for row in self.records]
        )

    @cached_property
    def reference(self) -> list[str]:
        """For each learner, the version that its results here were made by, if they are reference results."""
        return [str(row[0].outcome.facts.get("reference", "")) for row in self.records]

    @cached_property
    def one_class_folds(self) -> int:
        return sum(_is_constant(self.data.labels[split.test]) for split in self.splits)

    @property
    def is_pooled(self) -> bool:
        """Whether too many folds hold a single class for metrics to be taken fold by fold."""
        allowed = 0 if self.data.protocol == "leave-one-out" else len(self.splits) / 2
        return self.one_class_folds > allowed and not self.has_one_test_set

    @property
    def is_repeated(self) -> bool:
        return self.splits[-1].repeat > 0 and self.data.protocol != "fresh"

    @cached_property
    def has_one_test_set(self) -> bool:
        """If so, only a bootstrap can show how scores vary from sample to sample."""
        return all(np.array_equal(split.test, self.splits[0].test) for split in self.splits)

    @cached_property
    def predicts_one_class(self) -> Array:
        """For each learner, whether it gave all bags one class, if only within each fold."""
        flags = np.zeros(len(self.learners), dtype=bool)
        for row in np.flatnonzero(self.ok.any(axis=1) & self.data.task.has_classes).tolist():
            tested = self.tested(row)
            parts = [pool(tested)] if self.is_pooled else tested
            flags[row] = all(_is_constant(outcome.predictions) for _, outcome in parts)
        return flags

    @cached_property
    def samples(self) -> dict[str, Sample]:
        by_fold = {metric: self._by_fold(metric) for metric in self.metrics}
        if not self.is_pooled:
            return by_fold
        return {
            metric: pooled if _adds_to(pooled, by_fold[metric]) else by_fold[metric]
            for metric, pooled in self._pooled().items()
        }

    @cached_property
    def _tested_bags(self) -> int:
        return sum(len(split.test) for split in self.splits)

    @cached_property
    def _overlap(self) -> float:
        if self.data.protocol == "fresh" and not self.has_one_test_set:
            return 0.0
        trained = sum(map(_training_bags, self.splits))
        return self._tested_bags / trained if trained else 1.0

    def _by_fold(self, metric: str) -> Sample:
        values = np.array(
            [[record.values.get(metric, np.nan) for record in row] for row in self.records], float
        )
        known = np.isfinite(values) & self.ok
        values[~known] = np.nan
        complete = self.ok.all(axis=1) & known.any(axis=1) & (known == known.any(axis=0)).all(axis=1)
        chosen = self.metrics[metric]
        shared: dict[str, Any] = {
            "values": values,
            "means": mean_of(values),
            "complete": complete,
            "bounds": chosen.bounds,
        }
        if self.has_one_test_set:
            units = int(units_of(self.data, self.splits[0].test).max()) + 1
            draws = partial(self._draws, chosen, known)
            return FixedSample(**shared, units=units, overlap=self._overlap, find_draws=draws)
        if "learnt_box" in chosen.needs and self._overlap > 0:
            # This measures the model and not the test bags, so folds differ only by the few training bags
            # that they swap. The jackknife's factor scales that up to a whole new sample.
            return FoldSample(**shared, overlap=1 / self._overlap, step=NOISE, repeated=False)
        by_bags = reads_only_bags(chosen) and self._overlap > 0 and len(self.splits) <= _FEW_FOLDS
        return FoldSample(
            **shared,
            overlap=self._overlap,
            step=len(self.splits) / self._tested_bags,
            repeated=self.is_repeated,
            find_blocks=partial(self._blocks, chosen, values, complete) if by_bags else None,
        )

    def _blocks(self, metric: Metric, values: Floats, complete: Array) -> Floats:
        rows, folds = np.flatnonzero(complete), np.flatnonzero(~np.isnan(values).all(axis=0))
        records = [[self.records[row][fold] for fold in folds] for row in rows]
        return jackknife_blocks(self.data, records, values[np.ix_(rows, folds)], metric)

    def _draws(self, metric: Metric, known: Array) -> Floats:
        if not (reads_only_bags(metric) and known.any()):
            return np.full((len(known), 2), np.nan)
        seeds = [list(compress(row, has_value)) for row, has_value in zip(self.records, known, strict=True)]
        return bootstrap_draws(self.data, seeds, metric)

    def _pooled(self) -> dict[str, Sample]:
        blocks = deal_blocks(self.data, self.splits)
        means = np.full((len(self.metrics), len(self.learners)), np.nan)
        pulls = np.full((*means.shape, len(blocks)), np.nan)
        finished = self.ok.all(axis=1)
        for row in np.flatnonzero(self.ok.any(axis=1)).tolist():
            tested = self.tested(row)
            means[:, row] = pooled_values(self.data, tested, self.metrics)
            if finished[row]:
                parts = [pool([tested[index] for index in block]) for block in blocks]
                pulls[:, row] = pseudo_values(self.data, parts, self.metrics)
        # This widens the error by the same factor as it would fold by fold.
        overlap = self._overlap * len(self.splits) / len(blocks)
        step, complete = len(blocks) / self._tested_bags, finished & ~np.isnan(means)
        return {
            metric: FoldSample(
                values=mean[:, None] + pull,
                means=mean,
                complete=whole,
                bounds=self.metrics[metric].bounds,
                pooled=True,
                overlap=overlap,
                step=step,
                repeated=self.is_repeated,
            )
            for metric, mean, pull, whole in zip(self.metrics, means, pulls, complete, strict=True)
        }


@kept
def trials_of(run: Run) -> list[Trials]:
    by_dataset = defaultdict(list)
    for record in run.records:
        by_dataset[record.dataset].append(record)
    return [Trials(run, name, by_dataset[name]) for name in run.datasets if name in by_dataset]


def _training_bags(split: Split) -> int:
    if split.chosen_train is not None:
        return len(split.chosen_train)
    return split.n_bags - len(split.test) - (0 if split.left_out is None else len(split.left_out))


def _is_constant(values: Array | None) -> bool:
    return values is not None and bool((values == values[0]).all())


def _adds_to(pooled: Sample, by_fold: Sample) -> bool:
    """Pooling is of no use for a metric that has no pooled value, nor for a mean over bags, like accuracy."""
    known = ~np.isnan(pooled.means)
    gaps = np.isnan(by_fold.values[pooled.complete]).any()
    return bool(gaps or not np.allclose(pooled.means[known], by_fold.means[known], rtol=1e-9, atol=0))
