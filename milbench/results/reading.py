"""Reads runs back from their stores. That changes no store, and runs no code of its."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from milbench.errors import InputError
from milbench.metrics import Metric
from milbench.parameters import COUNT, check_value
from milbench.phrases import counted
from milbench.registry import Plugins, Registry, registry_for
from milbench.results.database import FILE_NAME, checked_format, connect, transaction
from milbench.results.format_1 import read_old_run
from milbench.results.joining import joined
from milbench.results.outcome import Outcome
from milbench.results.records import Place, Record, Run
from milbench.results.scoring import measured, updated
from milbench.results.stored_runs import StoredRun, package_of, read_stored_run
from milbench.tasks.choosing import task_named

_NOT_RUN = "The run has not reached this fold. If it was stopped, the same command goes on from here."


def read_runs(
    folders: Sequence[str | Path], runs: int | Sequence[int] | None = None, plugins: Plugins = ()
) -> Run:
    """The runs of several folders, or several runs of one, joined. By default each folder's latest."""
    numbers = list(runs) if isinstance(runs, list | tuple) else [runs] * len(folders)
    folders = list(folders) * len(numbers) if len(folders) == 1 else folders
    if len(numbers) != len(folders) or not numbers:
        raise InputError(
            f"{counted(len(numbers), 'run')} cannot be matched to {counted(len(folders), 'folder')}. "
            "Give one number for all, or one for each."
        )
    registry = registry_for(plugins)
    names = [str(f) if n is None else f"run {n} of {f}" for f, n in zip(folders, numbers, strict=True)]
    found = [read_run(folder, registry, number) for folder, number in zip(folders, numbers, strict=True)]
    return joined(list(zip(names, found, strict=True))) if len(found) > 1 else found[0]


def read_run(folder: str | Path, plugins: Plugins = (), number: Any = None) -> Run:
    """A run by its number from 1, or the latest. A fold that it has not reached shows as an error.

    Metrics that are installed are computed again, since they may have been edited.
    """
    registry = registry_for(plugins)
    stored = _stored_run(folder, registry, number)
    metrics, current = {}, {}
    for name, facts in stored.metrics.items():
        metrics[name], is_current = _metric(name, facts, registry)
        if is_current and "concept" not in metrics[name].needs:
            current[name] = metrics[name]
    records = []
    for dataset, (data, splits) in stored.datasets.items():
        for learner in stored.learners:
            for split in splits:
                found = stored.folds.get(Place.of(dataset, learner, split))
                outcome, values = found or (Outcome("error", _NOT_RUN), {})
                if current:
                    values = updated(values, measured(data, split, outcome, current))
                records.append(Record.scored(dataset, learner, split, outcome, values))
    summaries = {name: data for name, (data, _) in stored.datasets.items()}
    return Run.of_records(records, summaries, list(stored.learners), metrics, stored.provenance)


def store_in(folder: str | Path) -> Path:
    """The store in an output folder, or the file itself if that is named."""
    path = Path(folder).expanduser()
    path = path if path.is_file() else path / FILE_NAME
    if not path.is_file():
        raise InputError(f"{folder} holds no {FILE_NAME}. Name a folder that `milbench run --out` wrote.")
    return path


def _stored_run(folder: str | Path, registry: Registry, number: Any) -> StoredRun:
    check_value("Reading results", "run", number, COUNT, None)
    path = store_in(folder)
    with connect(path) as db, transaction(db, writing=False):
        version = checked_format(db, path)
        count = 0 if version is None else db.execute("SELECT count(*) AS count FROM runs").fetchone()["count"]
        if not count:
            raise InputError(f"{path} holds no run: it was stopped before its first fold. Run it again.")
        number = int(number or count)
        if number > count:
            raise InputError(
                f"{folder} has no run {number}. It holds {counted(count, 'run')}, counted from 1."
            )
        if version == 1:
            return read_old_run(db, path, number)
        return read_stored_run(db, number, partial(task_named, plugins=registry))


def _metric(name: str, facts: Mapping[str, Any], registry: Registry) -> tuple[Metric, bool]:
    """The metric, and whether it is known to be today's version of the one that the run used.

    A run may have had a `Metric` of its own under a registered name. Format 1 does not say.
    """
    if (entry := registry.find(name, "metric")) and not entry.missing:
        found = entry.load()
        if "package" not in facts:
            return found, Path(entry.plugin) in registry.files
        if facts["package"] == package_of(found):
            return found, True
    limits: dict[str, Any] = {key: tuple(facts[key]) for key in ("tasks", "bounds") if facts.get(key)}
    return Metric(lambda _: math.nan, facts["higher_is_better"], **limits), False
