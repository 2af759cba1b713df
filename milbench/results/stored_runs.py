"""One run in the store's tables: what writes it there, and what reads it back."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from milbench.data.identity import short_hash
from milbench.data.splits import Split
from milbench.metrics import Metric
from milbench.results import documents, schema
from milbench.results.documents import pack, unpack
from milbench.results.outcome import Outcome
from milbench.results.records import Measured, Place
from milbench.results.summary import DataSummary
from milbench.tasks.base import Task


class FoldKey(NamedTuple):
    """Hashes of all that a fold's result depends on, apart from its code and its device."""

    learner: str
    dataset: str
    split: str


@dataclass(frozen=True)
class StoredRun:
    """A run as any format holds it. It has only the folds that it reached."""

    learners: Mapping[str, str]
    """Each learner's key, by name."""
    datasets: Mapping[str, tuple[DataSummary, Sequence[Split]]]
    metrics: Mapping[str, Mapping[str, Any]]
    """What `metric_facts` says of each."""
    provenance: dict[str, Any]
    folds: Mapping[Place, tuple[Outcome, Measured]]


def metric_facts(metric: Metric) -> dict[str, Any]:
    """What statistics need of a metric that is no longer installed, and how to tell whether it is."""
    facts = {name: getattr(metric, name) for name in ("higher_is_better", "tasks", "bounds")}
    return facts | {"package": package_of(metric)}


def package_of(metric: Metric) -> str:
    function = metric.function.func if isinstance(metric.function, partial) else metric.function
    return str(getattr(function, "__module__", "")).partition(".")[0]


class RunWriter:
    """Adds a run to the tables. Every call belongs within a transaction."""

    def __init__(self, db: sqlite3.Connection, run: StoredRun) -> None:
        self._db, self._provenance = db, run.provenance
        datasets = {
            name: {
                "digest": data.digest,
                "summary": self._part(pack(documents.summary_fields(data))),
                "splits": self._part(pack(documents.splits_fields(splits))),
            }
            for name, (data, splits) in run.datasets.items()
        }
        self._contents = pack({"learners": run.learners, "datasets": datasets, "metrics": run.metrics})
        self.number = schema.insert(db, "runs", self._contents, pack(run.provenance))
        self._datasets = {name: position for position, name in enumerate(run.datasets)}
        self._learners = {name: position for position, name in enumerate(run.learners)}
        self._splits = {
            (name, split.repeat, split.fold): position
            for name, (_, splits) in run.datasets.items()
            for position, split in enumerate(splits)
        }

    def annotate(self, provenance: Mapping[str, Any]) -> None:
        self._provenance = self._provenance | dict(provenance)
        schema.insert(self._db, "runs", self._contents, pack(self._provenance), number=self.number)

    def add_fold(self, key: FoldKey, outcome: Outcome, document: bytes, code: bytes, model: str = "") -> int:
        """`document` is the outcome, packed. Returns the fold's id."""
        part = self._part(code) if code else None
        return schema.insert(self._db, "folds", *key, part, outcome.status, outcome.device, model, document)

    def link(self, place: Place, fold: int, values: Measured) -> None:
        """Make a stored fold part of this run."""
        split = self._splits[place.dataset, place.repeat, place.fold]
        positions = self._datasets[place.dataset], self._learners[place.learner], split
        schema.insert(self._db, "run_folds", self.number, *positions, fold, pack(values))

    def _part(self, content: bytes) -> int:
        key = short_hash(content)
        known = self._db.execute("SELECT id FROM parts WHERE key = ?", (key,)).fetchone()
        return int(known["id"]) if known else schema.insert(self._db, "parts", key, content)


def read_part(db: sqlite3.Connection, number: int) -> bytes:
    return bytes(db.execute("SELECT content FROM parts WHERE id = ?", (number,)).fetchone()["content"])


def read_stored_run(db: sqlite3.Connection, number: int, task_named: Callable[[str], Task]) -> StoredRun:
    row = db.execute("SELECT * FROM runs WHERE id = ?", (number,)).fetchone()
    contents = unpack(row["contents"])
    datasets = {
        name: (
            documents.summary_from(unpack(read_part(db, parts["summary"])), task_named),
            documents.splits_from(unpack(read_part(db, parts["splits"]))),
        )
        for name, parts in contents["datasets"].items()
    }
    dataset_names, learner_names, folds = list(datasets), list(contents["learners"]), {}
    query = "SELECT run_folds.*, outcome FROM run_folds JOIN folds ON folds.id = fold WHERE run = ?"
    for link in db.execute(query, (number,)):
        dataset = dataset_names[link["dataset"]]
        _, splits = datasets[dataset]
        place = Place.of(dataset, learner_names[link["learner"]], splits[link["split"]])
        folds[place] = documents.outcome_from(unpack(link["outcome"])), unpack(link["metrics"])
    return StoredRun(contents["learners"], datasets, contents["metrics"], unpack(row["provenance"]), folds)
