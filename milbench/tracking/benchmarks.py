"""Turns learners into asv benchmarks. A module of an asv suite needs one call:

    add_learner_benchmarks(globals(), "my-package", suite="track.toml")

Each learner gets benchmarks of its own name. asv finds a parameter by its position, so with the learners as
parameters a new one would shift the others' history.
"""

import json
import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from milbench.errors import InputError
from milbench.registry import registry_for

PROTOCOL = 1
"""Ends each name. It is not asv's `version`, which is read from the newest commit and stamped on them all."""
DATA = {"boxes": "boxes:bags=450,dims=3,bag_size=4", "musk1": "musk1"}
COSTS = {"fit_time": "seconds", "predict_time": "seconds", "peak_memory": "bytes"}
UNITS = {"error": "error rate"} | COSTS
"""For asv, higher is always worse: hence error, and not accuracy."""
RATIO, LOSS = "times the pinned build", "distance from the best"
"""The units of the time ratio, and of a suite's metrics."""

Figures = dict[str, dict[str, Any]]
"""By the data's label, and then by the figure's name."""


@dataclass(frozen=True)
class Tracked:
    """What one learner's benchmarks measure."""

    learner: str
    """Its label."""
    data: list[str]
    figures: dict[str, tuple[str, str]]
    """Each one's title and unit, by name."""
    measure: Callable[[], Figures] | None
    """None where this commit does not have the learner."""
    time_ratios: Callable[[], Figures] | None
    version: str = "1"


def add_learner_benchmarks(
    namespace: dict[str, Any], package: str, suite: str | Path | None = None, pinned: str | None = None
) -> None:
    """Fill a module with benchmarks for every learner that the installed `package` registers.

    Parameters
    ----------
    suite : a suite file, beside the module or in a folder above it. Its learners (with none, the package's)
    are also tracked on its data, by its metrics and with its settings.
    pinned : the commit that each one is timed in turn with. By default it is the repository's first.
    """
    registry, owner = registry_for(), f"({distribution(package).name})"
    if broken := [plugin for plugin in registry.failures if plugin.endswith(owner)]:
        raise ImportError(f"The plugin {broken[0]} failed to load: {registry.failures[broken[0]]}")
    entries = [entry for entry in registry.entries("learner") if entry.plugin.endswith(owner)]
    for entry in entries:
        name = f"{_identifier(entry.name)}_v{PROTOCOL}"
        namespace[name] = _benchmarks(name, _on_fixed_data(entry.name, not entry.missing, pinned), pinned)
    others = _on_fixed_data("", False, pinned)
    of_suite = None
    if suite is not None:
        from milbench.tracking.suites import tracked_in_suite

        path = _found(Path(suite), Path(namespace["__file__"]))
        of_suite, *learners = tracked_in_suite(path, [entry.name for entry in entries], pinned)
        for tracked in learners:
            name = f"{_identifier(tracked.learner)}_in_suite_v{PROTOCOL}"
            namespace[name] = _benchmarks(name, tracked, pinned)

    def absent(name: str) -> type:
        """asv asks each commit for the learners of the newest one. Those that came later are skipped."""
        if not re.fullmatch(r"\w+_v\d+", name):
            raise AttributeError(name)
        return _benchmarks(name, of_suite if of_suite and "_in_suite_v" in name else others, pinned)

    namespace["__getattr__"] = absent
    if "run_server" in sys.argv:  # asv's fork server: scikit-learn is then imported once for all learners
        import_module("milbench.tracking.measuring")


def _found(suite: Path, module: Path) -> Path:
    for folder in module.resolve().parents:
        if (folder / suite).is_file():
            return folder / suite
    raise InputError(f"The suite {suite} is neither beside {module} nor in a folder above it.")


def _on_fixed_data(learner: str, is_here: bool, pinned: str | None) -> Tracked:
    def measure() -> Figures:
        from milbench.tracking.measuring import measure

        return {label: measure(learner, spec) for label, spec in DATA.items()}

    def ratios() -> Figures:
        from milbench.tracking.pinned import time_ratios
        from milbench.tracking.turns import Case

        return time_ratios(
            learner, pinned, {label: Case(None, learner, spec) for label, spec in DATA.items()}
        )

    figures = {name: (name.replace("_", " "), unit) for name, unit in UNITS.items()}
    return Tracked(learner, list(DATA), figures, measure if is_here else None, ratios if is_here else None)


def _identifier(name: str) -> str:
    """A name that asv takes, and that `a-b` and `a_b` do not share."""
    return re.sub("[^A-Za-z0-9]", lambda c: {"-": "_", "_": "__"}.get(c[0], f"_x{ord(c[0]):x}_"), name)


class _Learner:
    """One process measures a learner, and leaves the figures in a file for its other benchmarks."""

    param_names = ["data"]
    timeout = 3600

    def setup_cache(self) -> None:
        """Having this makes asv run the benchmarks of each commit in one new folder."""


def _benchmarks(name: str, tracked: Tracked, pinned: str | None) -> type:
    subject = tracked.learner or name
    methods = {
        f"track_{_identifier(figure).replace('__', '_')}": _method(f"{name}.json", tracked.measure, figure)
        for figure in tracked.figures
    }
    for method, (title, unit) in zip(methods.values(), tracked.figures.values(), strict=True):
        vars(method).update(unit=unit, pretty_name=f"{subject}: {title}")
    methods["track_time_ratio"] = ratio = _method(f"{name}-ratios.json", tracked.time_ratios, "time_ratio")
    # Ratios to another build are another series.
    version = f"{tracked.version} {pinned}" if pinned else tracked.version
    vars(ratio).update(unit=RATIO, pretty_name=f"{subject}: time ratio", version=version)
    return type(name, (_Learner,), methods | {"params": tracked.data, "version": tracked.version})


def _method(file: str, measure: Callable[[], Figures] | None, figure: str) -> Callable[[_Learner, str], Any]:
    def track(self: _Learner, data: str) -> Any:
        if measure is None:
            return math.nan  # which asv shows as skipped
        if not Path(file).exists():
            Path(file).write_text(json.dumps(measure()), encoding="ascii")
        figures = json.loads(Path(file).read_text(encoding="ascii"))[data]
        if "failure" in figures:
            raise RuntimeError(figures["failure"])
        return figures.get(figure, math.nan)

    return track
