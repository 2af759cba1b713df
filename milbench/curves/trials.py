"""Runs the trials of a curve, size by size, so that a learner can stop once it is good enough."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from milbench.analysis.curves import Picture, Target
from milbench.analysis.measures import Measure
from milbench.comparison import compare
from milbench.curves.sources import BagSource
from milbench.data.loading import load
from milbench.execution.execute import Progress
from milbench.findings import Results
from milbench.registry import Registry
from milbench.results.records import Record

_BATCH_VALUES = 4 * 10**7
"""Samples are drawn in batches of about so many values, which bounds the memory."""
_PATIENCE = 5.0
"""On the ladder, a learner stops when a trial costs it this many CPU seconds."""
_PICTURED_BAGS = 40, 2000

Row = dict[str, Any]


@dataclass(frozen=True)
class Runner:
    """`settings` are those of `compare`."""

    learners: dict[str, Any]
    registry: Registry
    seed: int
    test_bags: int
    settings: dict[str, Any]
    measure: Measure

    def climb(
        self, sources: list[BagSource], asked: list[int] | None, target: Target, progress: Progress
    ) -> pd.DataFrame:
        """A row per trial. Sizes that were asked for are all run; on the ladder, learners stop early."""
        sizes = {source.name: source.sizes(asked, sources[0]) for source in sources}
        climbing = {source.name: list(self.learners) for source in sources}
        steps, rows = sorted(set().union(*sizes.values())), []
        for step, size in enumerate(steps):
            progress(step, len(steps), f"{size:,} bags")
            groups = defaultdict(list)
            for source in sources:
                if size in sizes[source.name] and climbing[source.name]:
                    groups[tuple(climbing[source.name])].append(source)
            new = [row for names, group in groups.items() for row in self._trials(names, group, size)]
            rows += new
            for dataset, learner in [] if asked else _finished(new, target, sources[0].name):
                climbing[dataset].remove(learner)
        return pd.DataFrame(rows)

    def picture(self, sources: list[BagSource], names: list[str]) -> Picture | None:
        """These learners' boxes from few and from many bags, if a generator has a box in two features."""
        for source in sources:
            box = source.problem.summary.true_box
            if names and source.generator and box is not None and len(box[0]) == 2:
                most = _PICTURED_BAGS[-1]
                choice = source.drawn(most + self.test_bags, 0, self.seed)
                data = load(choice.name, plugins=self.registry, **choice.parameters)
                splits = [(np.arange(size), np.arange(most, len(data))) for size in _PICTURED_BAGS]
                records = self._compare(names, data, splits=splits).records
                boxes = {(len(r.split.train), r.learner): r.outcome.box for r in records if r.outcome.box}
                return Picture(source.name, data, boxes) if boxes else None
        return None

    def _trials(self, names: tuple[str, ...], sources: list[BagSource], size: int) -> Iterator[Row]:
        for source in (source for source in sources if source.generator is None):
            splits = source.subsamples(size, self.seed)
            records = self._compare(names, {source.name: source.problem.data}, splits=splits).records
            yield from (
                _row(record, self.measure, size, place % len(splits)) for place, record in enumerate(records)
            )
        for batch in self._batches([source for source in sources if source.generator], size):
            data = {key: source.drawn(size, trial, self.seed) for key, (source, trial) in batch.items()}
            for record in self._compare(names, data, protocol="fresh", test_bags=self.test_bags).records:
                source, trial = batch[record.dataset]
                yield _row(replace(record, dataset=source.name), self.measure, size, trial)

    def _batches(self, sources: list[BagSource], size: int) -> list[dict[str, tuple[BagSource, int]]]:
        batches: dict[int, dict[str, tuple[BagSource, int]]] = defaultdict(dict)
        values = 0.0
        for source in sources:
            for trial in range(source.trials):
                batches[int(values // _BATCH_VALUES)][f"{source.name}, trial {trial}"] = source, trial
                values += (size + self.test_bags) * source.values_per_bag
        return list(batches.values())

    def _compare(self, names: Any, data: Any, **protocol: Any) -> Results:
        learners, metrics = {name: self.learners[name] for name in names}, self.measure.metrics
        options: dict[str, Any] = self.settings | protocol | {"seed": self.seed}
        return compare(learners, data, metrics=metrics, plugins=self.registry, progress=False, **options)


def _row(record: Record, measure: Measure, size: int, trial: int) -> Row:
    outcome = record.outcome
    error, exact = measure.error(record.values)
    return {
        "dataset": record.dataset,
        "learner": record.learner,
        "bags": size,
        "trial": trial,
        "status": outcome.status,
        "message": outcome.message,
        "error": error,
        "exact": exact,
        "cpu_seconds": outcome.cpu_seconds,
    }


def _finished(rows: list[Row], target: Target, first: str) -> Iterator[tuple[str, str]]:
    """The data sets and learners that need no more bags, or can take no more."""
    for (dataset, learner), trials in pd.DataFrame(rows).groupby(["dataset", "learner"]) if rows else ():
        errors = trials["error"].fillna(np.inf).to_numpy()
        hopeless = trials["status"].isin(["timeout", "memory", "skipped", "crash"]).all()
        if (
            hopeless
            or trials["cpu_seconds"].median() > _PATIENCE
            or target.is_passed(errors, dataset == first)
        ):
            yield dataset, learner
