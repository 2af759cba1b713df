"""Reads what asv has stored, as series of values in the order of their commits."""

import itertools
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asv.config import Config
from asv.results import iter_results
from asv.util import UserError

from milbench.errors import InputError, suggestion
from milbench.execution.git import git


@dataclass(frozen=True)
class Commit:
    hash: str
    position: int
    """Along the branch, counting the commits that were not measured."""
    message: str = ""

    @property
    def short(self) -> str:
        return self.hash[:8]


@dataclass(frozen=True)
class Curve:
    """Names one series: a benchmark on some data, on one machine and in one environment."""

    machine: str
    environment: str
    benchmark: str
    subject: str
    """A learner, or whatever else comes before the colon in the benchmark's `pretty_name`."""
    measure: str
    data: str
    unit: str


@dataclass(frozen=True)
class Point:
    commit: Commit
    value: float
    """NaN where the benchmark failed."""
    weight: float | None


def read_series(source: Path, bench: str, machine: str | None) -> tuple[dict[Curve, list[Point]], list[str]]:
    """The series whose names match `bench`, and notes on what was left out."""
    folder = _results_folder(source)
    definitions = _definitions(folder)
    results = list(iter_results(str(folder)))
    machines = sorted({result.params["machine"] for result in results})
    if machine is not None and machine not in machines:
        raise InputError(f'{folder} has no results from "{machine}". {suggestion(machine, machines)}')
    results = [result for result in results if machine in (None, result.params["machine"])]
    commits, notes = _commits(folder, results)
    series: dict[Curve, list[Point]] = {}
    on_branch = [result for result in results if result.commit_hash in commits]
    for result in sorted(on_branch, key=lambda result: commits[result.commit_hash].position):
        for curve, value, weight in _values(result, definitions):
            if _matches(bench, curve):
                series.setdefault(curve, []).append(Point(commits[result.commit_hash], value, weight))
    if not series:
        hint = f' that match "{bench}"' if bench else ". Make some with `asv run`"
        raise InputError(f"{folder} has no results{hint}.")
    return dict(sorted(series.items(), key=lambda item: tuple(vars(item[0]).values()))), notes


def _results_folder(source: Path) -> Path:
    if (source / "benchmarks.json").is_file():
        return source
    settings = source if source.is_file() else next(source.glob("asv.conf.json*"), None)
    if settings is None:
        raise InputError(f"There is no asv.conf.json in {source}. Name its folder, or that of asv's results.")
    try:
        return settings.parent / str(Config.load(str(settings)).results_dir)
    except UserError as error:
        raise InputError(str(error)) from None


def _definitions(folder: Path) -> dict[str, Any]:
    path = folder / "benchmarks.json"
    if not path.is_file():
        raise InputError(f"{folder} has no results. Make some with `asv run`.")
    try:
        return {name: value for name, value in json.loads(path.read_bytes()).items() if name != "version"}
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}. `asv run -b just-discover` writes it again.") from None


def _commits(folder: Path, results: list[Any]) -> tuple[dict[str, Commit], list[str]]:
    """Git's order, since dates tie in quick work and go backwards after a rebase."""
    log = git(folder, "log", "--reverse", "--topo-order", "--no-show-signature", "--format=%H %s")
    lines = [line.partition(" ") for line in log.split("\n")]
    commits = {name: Commit(name, position, message) for position, (name, _, message) in enumerate(lines)}
    measured = dict.fromkeys(result.commit_hash for result in sorted(results, key=lambda r: r.date))
    if not measured.keys() & commits.keys():
        by_date = {name: Commit(name, position) for position, name in enumerate(measured)}
        return by_date, ["Git does not know these commits here, so they are in the order of their dates."]
    others = ", ".join(name[:8] for name in measured if name not in commits)
    return commits, [f"Left out, since they are not on this branch: {others}."] if others else []


def _values(result: Any, definitions: dict[str, Any]) -> Iterator[tuple[Curve, float, float | None]]:
    for name in result.get_all_result_keys():
        definition = definitions.get(name) or _definition_of_a_sibling(name, definitions)
        if not definition or result.benchmark_version.get(name) not in (None, definition["version"]):
            continue
        title = definition.get("pretty_name") or ": ".join(name.rsplit(".", 1))
        subject, _, measure = title.rpartition(": ")
        params = definition["params"]
        values, stats = result.get_result_value(name, params), result.get_result_stats(name, params)
        measured = set(itertools.product(*result.get_result_params(name)))
        for case, value, spread in zip(itertools.product(*params), values, stats, strict=True):
            if case not in measured or (value is not None and math.isnan(value)):  # skipped
                continue
            data = ", ".join(part.strip("'") for part in case)
            place = result.params["machine"], result.env_name
            curve = Curve(*place, name, subject or name, measure, data, definition["unit"])
            yield curve, math.nan if value is None else float(value), _weight(spread)


def _definition_of_a_sibling(name: str, definitions: dict[str, Any]) -> dict[str, Any] | None:
    """A run of an old commit leaves asv's list without the learners that came later."""
    if not (parts := re.fullmatch(r".*\.(\w+)(_v\d+\.track_\w+)", name)):
        return None
    sibling = next((value for key, value in definitions.items() if key.endswith(parts[2])), None)
    return sibling and sibling | {"pretty_name": f"{parts[1]}: {sibling['pretty_name'].rpartition(': ')[2]}"}


def _weight(spread: dict[str, float] | None) -> float | None:
    """As asv weighs a timing: by the inverse width of its confidence interval."""
    width = spread["ci_99_b"] - spread["ci_99_a"] if spread and "ci_99_a" in spread else 0
    return 2 / width if 0 < width < math.inf else None


def _matches(bench: str, curve: Curve) -> bool:
    try:
        return any(re.search(bench, f"{name} {curve.data}") for name in (curve.benchmark, curve.subject))
    except re.error as error:
        raise InputError(f'"{bench}" is not a regular expression: {error}.') from None
