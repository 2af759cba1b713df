"""What `diff` needs of a run. Without times and hosts, it is also a small baseline that can be committed."""

import json
import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from milbench.data.files import write_text
from milbench.data.identity import digest_of
from milbench.errors import InputError
from milbench.results.reading import read_run
from milbench.results.records import COSTS, OWN_BAGS, DataSummary, Place, Record, Run

_FORMATS = ("milbench baseline 1", "milbench baseline 2")
"""The second adds each fold's randomness."""


@dataclass(frozen=True)
class FoldResult:
    split: str
    """A hash of the bags that were trained on and tested."""
    status: str
    scores: dict[str, float]
    """The metrics that have a value."""
    right: int
    """A bit for each test bag, set where its class was predicted."""
    randomness: str = ""
    """Whether the learner had a seed ("seeded"), drew from a "global" generator, or did neither ("none")."""
    message: str = ""
    costs: dict[str, float] = field(default_factory=dict)
    """Those that were measured. A cohort has none: they are the fold's, and are judged with it."""
    host: str = ""
    device: str = ""


@dataclass(frozen=True)
class Snapshot:
    higher_is_better: dict[str, bool]
    digests: dict[str, str]
    """By name. Each cohort counts as a data set of its own."""
    folds: dict[Place, FoldResult]
    provenance: dict[str, Any] = field(default_factory=dict)


def snapshot(source: Run | str | Path) -> Snapshot:
    """Of results, an output folder, or a baseline file."""
    if not isinstance(source, Run):
        path = Path(source).expanduser()
        if path.suffix.lower() == ".json" and not path.is_dir():
            return _read_baseline(path)
        source = read_run(path)
    digests: dict[str, str] = {}
    folds = {}
    for cohort in (OWN_BAGS, *source.cohorts):
        run = source.of_cohort(cohort)
        names = {name: name if cohort == OWN_BAGS else f"{name}, tested on {cohort}" for name in run.datasets}
        digests |= {names[name]: data.digest for name, data in run.datasets.items()}
        for record in run.records:
            result = _result(record, run.datasets[record.dataset])
            place = Place.of(names[record.dataset], record.learner, record.split)
            folds[place] = result if cohort == OWN_BAGS else replace(result, costs={})
    higher_is_better = {name: metric.higher_is_better for name, metric in source.metrics.items()}
    return Snapshot(higher_is_better, digests, folds, source.provenance)


def _result(record: Record, data: DataSummary) -> FoldResult:
    outcome, split = record.outcome, record.split
    right = data.labels[split.test] == outcome.predictions if data.task.has_classes else np.zeros(1, bool)
    return FoldResult(
        split=digest_of(split.train.astype(np.int64), split.test.astype(np.int64))[:12],
        status=outcome.status,
        scores={name: value for name, value in record.values.items() if not math.isnan(value)},
        right=int.from_bytes(np.packbits(right).tobytes()),
        randomness=outcome.facts.get("randomness", ""),
        message=outcome.message,
        costs={name: getattr(outcome, name) for name in COSTS if not math.isnan(getattr(outcome, name))},
        host=outcome.host,
        device=outcome.device,
    )


def write_baseline(run: Run | str | Path, path: str | Path) -> None:
    """Save a run's scores as a JSON file that `diff` takes for OLD."""
    path, taken = Path(path).expanduser(), snapshot(run)
    if path.suffix.lower() != ".json":
        raise InputError(f"A baseline is a .json file, and {path} is none.")
    if path.exists():
        _read_baseline(path)  # so that no other file is written over
    rows = []
    for place, fold in taken.folds.items():
        if fold.status not in ("ok", "skipped"):
            raise InputError(
                f"{place.learner} failed on {place.dataset}, so a baseline would not guard it: {fold.message}"
            )
        scores = {name: float(f"{value:.6g}") for name, value in fold.scores.items()}
        rows.append([*place, fold.split, fold.status, scores, f"{fold.right:x}", fold.randomness])
    saved = {"format": _FORMATS[-1], "higher_is_better": taken.higher_is_better, "data": taken.digests}
    write_text(path, json.dumps(saved | {"folds": rows}, indent=1) + "\n")


def _read_baseline(path: Path) -> Snapshot:
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] not in _FORMATS:
            raise ValueError(f"its format is {saved['format']}")
        folds = {
            Place(dataset, learner, repeat, fold): FoldResult(
                split, status, dict(scores), int(right, 16), *more
            )
            for dataset, learner, repeat, fold, split, status, scores, right, *more in saved["folds"]
        }
        return Snapshot(dict(saved["higher_is_better"]), dict(saved["data"]), folds)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is no baseline ({type(error).__name__}: {error}). "
            "`milbench diff BASELINE.json RUN --update` writes one where there is no such file."
        ) from None
