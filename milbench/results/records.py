"""What a run leaves behind: all that scores, statistics and reports are made from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from milbench.data.splits import Split
from milbench.errors import InputError, suggestion
from milbench.metrics import Metric
from milbench.results import columns
from milbench.results.outcome import Outcome
from milbench.results.summary import DataSummary, Protocol

__all__ = ["COSTS", "OWN_BAGS", "DataSummary", "Measured", "Place", "Protocol", "Record", "Run", "Values"]

COSTS = ("fit_seconds", "predict_seconds", "peak_mb", "cpu_seconds")
OWN_BAGS = ""
"""In place of a cohort's name: the data's own test bags."""
Values = dict[str, float | str]
"""Each metric's value for a fold, or the message of the error that it raised."""
Measured = dict[str, Values]
"""A fold's values on `OWN_BAGS` and on each cohort."""


class Place(NamedTuple):
    """Which fold of a run this is."""

    dataset: str
    learner: str
    repeat: int
    fold: int

    @classmethod
    def of(cls, dataset: str, learner: str, split: Split) -> "Place":
        return cls(dataset, learner, split.repeat, split.fold)


@dataclass(frozen=True, slots=True)
class Record:
    """One learner on one split, and the value of each metric (NaN where it has none)."""

    dataset: str
    learner: str
    split: Split
    outcome: Outcome
    values: dict[str, float]
    cohort_values: Measured = field(default_factory=dict)

    @classmethod
    def of(cls, dataset: str, learner: str, split: Split, outcome: Outcome, values: Values) -> "Record":
        """A metric that raised makes the fold an error here, while the store keeps its predictions."""
        if errors := [value for value in values.values() if isinstance(value, str)]:
            outcome = replace(outcome, status="error", message=" ".join(errors))
        numbers = {name: value for name, value in values.items() if not isinstance(value, str)}
        return cls(dataset, learner, split, outcome, numbers)

    @classmethod
    def scored(cls, dataset: str, learner: str, split: Split, outcome: Outcome, values: Measured) -> "Record":
        record = cls.of(dataset, learner, split, outcome, values.get(OWN_BAGS, {}))
        record.cohort_values.update((name, found) for name, found in values.items() if name != OWN_BAGS)
        return record

    @property
    def place(self) -> Place:
        return Place.of(self.dataset, self.learner, self.split)

    @property
    def measured(self) -> Measured:
        return {OWN_BAGS: {**self.values}, **self.cohort_values}

    def on_cohort(self, name: str, n_bags: int) -> "Record":
        """The same fit, tested on all the bags of a cohort. None of those was trained on."""
        fit, answers = self.outcome, self.outcome.cohorts.get(name)
        if answers is None:
            answers = Outcome("error", "It was not tested on this cohort.") if fit.status == "ok" else fit
        taken = ["predictions", "scores", "probabilities", "instance_scores", "arrays"]
        if answers.status != "ok":
            taken += ["status", "message", "traceback"]
        outcome = replace(fit, cohorts={}, **{key: getattr(answers, key) for key in taken})
        split = Split(self.split.repeat, self.split.fold, np.arange(n_bags), n_bags, np.empty(0, np.int64))
        return Record.of(self.dataset, self.learner, split, outcome, self.cohort_values.get(name, {}))


@dataclass(frozen=True)
class Run:
    """The records of one comparison on the data's own test bags, by data set, learner, repeat and fold.

    `provenance` holds `command`, `settings`, `suite`, `versions`, `commit`, `machine` and `started`. It may
    hold `swept`, each learner's swept parameters, and `joined`, the provenance of each run that was joined.
    """

    records: list[Record] = field(repr=False)
    datasets: dict[str, DataSummary] = field(repr=False)
    learners: list[str]
    metrics: dict[str, Metric] = field(repr=False)
    provenance: dict[str, Any] = field(repr=False)

    @staticmethod
    def of_records(
        records: list[Record],
        datasets: dict[str, DataSummary],
        learners: list[str],
        metrics: dict[str, Metric],
        provenance: dict[str, Any],
    ) -> "Run":
        """Names the hosts of folds that were timed elsewhere: on a cluster, or before the folder moved."""
        hosts = sorted({record.outcome.host for record in records} - {""})
        if hosts not in ([], [provenance["machine"].get("host")]):
            provenance = provenance | {"machine": provenance["machine"] | {"workers": hosts}}
        return Run(records, datasets, learners, metrics, provenance)

    @property
    def failed(self) -> list[Record]:
        return [record for record in self.records if record.outcome.status not in ("ok", "skipped")]

    def splits(self, dataset: str) -> list[Split]:
        """Those that every learner got."""
        return [r.split for r in self.records if r.dataset == dataset and r.learner == self.learners[0]]

    @property
    def cohorts(self) -> list[str]:
        """The names of the further test sets."""
        return list(dict.fromkeys(name for data in self.datasets.values() for name in data.cohorts))

    def of_cohort(self, name: str) -> Self:
        """The same fits, each with this cohort as its test set. Data sets without the cohort are left out."""
        if name == OWN_BAGS:
            return self
        if name not in self.cohorts:
            raise InputError(f'These results have no cohort "{name}". {suggestion(name, self.cohorts)}')
        datasets = {
            dataset: replace(
                data.cohorts[name], protocol="given", parameters=data.parameters, family=data.family
            )
            for dataset, data in self.datasets.items()
            if name in data.cohorts
        }
        records = [
            record.on_cohort(name, len(datasets[record.dataset].labels))
            for record in self.records
            if record.dataset in datasets
        ]
        return replace(self, records=records, datasets=datasets)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row per data set, learner, repeat and fold; then as many again for each cohort."""
        tests = [(cohort, record) for cohort, run in self._by_cohort() for record in run.records]
        records = [record for _, record in tests]
        outcomes = [record.outcome for record in records]
        table = pd.DataFrame(
            _identities(records)
            | {name: [getattr(outcome, name) for outcome in outcomes] for name in ("status", "message")}
            | {name: [record.values.get(name, np.nan) for record in records] for name in self.metrics}
            | {name: [getattr(outcome, name) for outcome in outcomes] for name in COSTS}
            | {"cohort": [cohort for cohort, _ in tests]}
        )
        swept = {
            "dataset": {name: data.parameters for name, data in self.datasets.items()},
            "learner": self.provenance.get("swept", {}),
        }
        return columns.with_swept(table, swept)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row per tested bag. With more than two classes, `score` is that of the predicted class."""
        targets = [name for data in self.datasets.values() for name in data.task.columns(data.labels)]
        first = dict.fromkeys(["bag", *targets, "prediction", "score", "bag_id"])
        return self._table(columns.of_bags, list(first))

    @cached_property
    def instances(self) -> pd.DataFrame:
        """A row per instance of the tested bags, for the folds that kept instance scores or attention."""
        return self._table(columns.of_instances, ["bag", "bag_id", "instance"])

    @cached_property
    def training_curves(self) -> pd.DataFrame:
        """A row per epoch, for the folds that kept their losses."""
        table = self._table(columns.of_epochs, ["epoch", "training_loss", "held_out_loss"])
        return table[table["cohort"] == OWN_BAGS].drop(columns="cohort")

    def _by_cohort(self) -> Iterator[tuple[str, "Run"]]:
        return ((name, self.of_cohort(name)) for name in (OWN_BAGS, *self.cohorts))

    def _table(
        self, columns_of: Callable[[DataSummary, Split, Outcome], columns.Columns], first: list[str]
    ) -> pd.DataFrame:
        """The rows that each fold gives, beside what says which fold that is."""
        cohorts, records, parts = [], [], []
        for cohort, run in self._by_cohort():
            for record in run.records:
                if part := columns_of(run.datasets[record.dataset], record.split, record.outcome):
                    cohorts.append(cohort)
                    records.append(record)
                    parts.append(part)
        folds = pd.DataFrame(_identities(records) | {"cohort": cohorts})
        lengths = np.array(list(map(columns.length, parts)), dtype=np.int64)
        table = {name: column.array.repeat(lengths) for name, column in folds.items()}
        last = {"cohort": table.pop("cohort")}
        return pd.DataFrame(table | columns.stacked(parts, first) | last, copy=False)


def _identities(records: list[Record]) -> dict[str, list[Any]]:
    return {
        "dataset": [record.dataset for record in records],
        "learner": [record.learner for record in records],
        "repeat": [record.split.repeat for record in records],
        "fold": [record.split.fold for record in records],
    }
