"""Writes to the store in an output folder: what each run asks for, and every fold as it ends."""

import os
import secrets
import shutil
import sqlite3
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from milbench.data.files import file_name, replacing
from milbench.data.identity import short_hash
from milbench.data.splits import Split
from milbench.metrics import Metric
from milbench.results import documents, format_1, schema
from milbench.results.database import FILE_NAME, checked_format, connect, transaction
from milbench.results.model import SUFFIX
from milbench.results.outcome import Outcome
from milbench.results.records import DataSummary, Measured, Place
from milbench.results.stored_runs import FoldKey, RunWriter, StoredRun, metric_facts, read_part

_REST = 2
"""After a commit the store rests this many times as long, so that other runs and readers get their turn."""


@dataclass(frozen=True)
class Stored:
    """A fold of an earlier run."""

    number: int
    status: str
    code: bytes = field(repr=False)
    model: Path | None
    document: bytes = field(repr=False)

    @property
    def has_model(self) -> bool:
        return self.model is not None and self.model.is_file()

    @cached_property
    def outcome(self) -> Outcome:
        return documents.outcome_from(documents.unpack(self.document))


class Store:
    """One run's way into the store.

    A commit waits for the disk, which may take longer than a fold does. So a thread commits all the folds
    that have ended, as soon as it can, and the run goes on meanwhile.
    """

    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self._db, self._folder, self._lock = db, folder, threading.Lock()
        self._code = cache(partial(read_part, db))
        self._waiting: deque[Callable[[], None]] = deque()
        self._commits: deque[Future[None]] = deque()
        self._thread, self._closing = ThreadPoolExecutor(1, "milbench-store"), threading.Event()
        self.last_learner_keys: dict[str, str] = {}
        """By name, from the latest earlier run that had a learner of that name."""
        self.last_digests: dict[str, str] = {}
        """The same for data sets."""
        for row in db.execute("SELECT contents FROM runs ORDER BY id").fetchall():
            contents = documents.unpack(row["contents"])
            self.last_learner_keys |= contents["learners"]
            self.last_digests |= {name: data["digest"] for name, data in contents["datasets"].items()}

    def begin_run(
        self,
        learners: Mapping[str, str],
        datasets: Mapping[str, tuple[DataSummary, Mapping[str, Split]]],
        metrics: Mapping[str, Metric],
        provenance: Mapping[str, Any],
    ) -> int:
        """Record what is about to run: learners' keys, and data with its splits. Returns the run's number."""
        listed = {name: (data, list(splits.values())) for name, (data, splits) in datasets.items()}
        facts = {name: metric_facts(metric) for name, metric in metrics.items()}
        with self._lock, transaction(self._db):
            self._run = RunWriter(self._db, StoredRun(dict(learners), listed, facts, dict(provenance), {}))
        self._saves_models = bool(provenance.get("settings", {}).get("save_models"))
        self._set_aside_models()
        return self._run.number

    def _set_aside_models(self) -> None:
        """Those of a store that has been removed would be taken for this run's, or for a later one's."""
        (latest,) = self._db.execute("SELECT max(id) FROM runs").fetchone()
        for number in saved_runs(self._folder):
            if number == self._run.number or number > latest:
                models = self._folder / models_folder(number)
                models.rename(models.with_name(f"earlier-{secrets.token_hex(3)}-{models.name}"))

    def annotate(self, provenance: Mapping[str, Any]) -> None:
        """Add to the run's provenance."""
        self._write(partial(self._run.annotate, dict(provenance)))

    def earlier(self, learner: str, digest: str) -> dict[str, list[Stored]]:
        """By the key of its split, each stored fold of a learner on this data. The newest comes first."""
        query = "SELECT * FROM folds WHERE learner = ? AND dataset = ? ORDER BY id DESC"
        found = defaultdict(list)
        with self._lock:
            for row in self._db.execute(query, (learner, digest)).fetchall():
                code = b"" if row["code"] is None else self._code(row["code"])
                model = self._folder / row["model"] if row["model"] else None
                stored = Stored(row["id"], row["status"], code, model, row["outcome"])
                found[row["split"]].append(stored)
        return dict(found)

    def reuse(self, place: Place, stored: Stored, values: Measured) -> None:
        """Make a stored fold part of this run, with this run's metrics."""
        if self._saves_models and stored.model is not None and stored.has_model:
            with replacing(self._folder / _model_file(self._run.number, place)) as draft:
                try:
                    os.link(stored.model, draft)
                except OSError:  # Not every file system has hard links.
                    shutil.copyfile(stored.model, draft)
        self._write(partial(self._run.link, place, stored.number, values))

    def add(self, place: Place, key: FoldKey, outcome: Outcome, values: Measured) -> None:
        """Store a fold that has just ended. Its model leaves the outcome for a file of its own."""
        model = ""
        if outcome.model:
            model = _model_file(self._run.number, place).as_posix()
            with replacing(self._folder / model) as draft:
                draft.write_bytes(outcome.model)
            outcome.model = b""
        document, code = documents.pack(documents.outcome_fields(outcome)), outcome.code

        def write() -> None:
            self._run.link(place, self._run.add_fold(key, outcome, document, code, model), values)

        self._write(write)

    def close(self) -> None:
        """Returns once everything is on the disk."""
        self._closing.set()
        self._thread.shutdown()
        self._raise_failures()

    def _write(self, write: Callable[[], None]) -> None:
        self._raise_failures()
        self._waiting.append(write)
        if not self._commits or self._commits[-1].running() or self._commits[-1].done():
            self._commits.append(self._thread.submit(self._commit))

    def _commit(self) -> None:
        if not self._waiting:
            return
        with self._lock, transaction(self._db):
            start = time.monotonic()
            for _ in range(len(self._waiting)):
                self._waiting.popleft()()
        self._closing.wait(_REST * (time.monotonic() - start))

    def _raise_failures(self) -> None:
        while self._commits and self._commits[0].done():
            self._commits.popleft().result()


@contextmanager
def open_store(folder: str | Path) -> Iterator[Store]:
    """Makes the store if there is none, and brings one of an earlier format up to date."""
    path = Path(folder) / FILE_NAME
    path.parent.mkdir(parents=True, exist_ok=True)
    with connect(path, create=True) as db:
        with transaction(db):
            version = checked_format(db, path)
            if version is None:
                schema.create(db)
            elif version == 1:
                format_1.migrate(db, path)
        if version == 1:  # A run of format 1 that was killed left its write-ahead log on.
            db.execute("PRAGMA journal_mode = DELETE")
        with closing(Store(db, path.parent)) as store:
            yield store


def models_folder(run: int) -> Path:
    """Below the output folder."""
    return Path("models", f"run-{run}")


def saved_runs(folder: Path) -> list[int]:
    """The numbers of the runs that have saved models in an output folder."""
    numbers = (path.name.removeprefix("run-") for path in folder.glob("models/run-*"))
    return [int(number) for number in numbers if number.isdecimal()]


def _model_file(run: int, place: Place) -> Path:
    name = f"repeat-{place.repeat}-fold-{place.fold}{SUFFIX}"
    return models_folder(run) / _folder_name(place.dataset) / _folder_name(place.learner) / name


def _folder_name(name: str) -> str:
    """Some file systems ignore letter case, so a name with capitals gets its hash too."""
    safe = file_name(name)
    return f"{safe}-{short_hash(name.encode())[:6]}" if safe == name != name.lower() else safe
