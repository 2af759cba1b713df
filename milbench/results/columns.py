"""The columns that one fold, or one saved model, gives to a table of bags, instances or epochs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from milbench.arrays import Array, run_positions
from milbench.data.splits import Split
from milbench.results.outcome import Outcome
from milbench.results.summary import DataSummary

Columns = dict[str, Array]


def of_bags(data: DataSummary, split: Split, outcome: Outcome) -> Columns:
    predictions, scores, test = outcome.predictions, outcome.scores, split.test
    if predictions is None:
        return {}
    columns = {"bag": test, **data.task.columns(data.labels[test]), "prediction": predictions}
    if scores is not None and scores.ndim == 2:
        columns["score"] = scores[np.arange(len(scores)), predictions]
    columns["bag_id"] = data.bag_names[test]
    columns |= by_class("score", scores, data.classes)
    return columns | by_class("probability", outcome.probabilities, data.classes)


def of_instances(data: DataSummary, split: Split, outcome: Outcome) -> Columns:
    values = by_class("score", outcome.instance_scores, data.classes)
    values |= by_class("attention", outcome.arrays.get("attention"), data.classes)
    if not values:
        return {}
    starts = data.offsets[split.test]
    sizes = data.offsets[split.test + 1] - starts
    rows = run_positions(starts, sizes)
    columns = {
        "bag": np.repeat(split.test, sizes),
        "bag_id": np.repeat(data.bag_names[split.test], sizes),
        "instance": rows - np.repeat(starts, sizes),
    }
    places = of_places(data.instance_ids, data.coordinates)
    return columns | values | {name: column[rows] for name, column in places.items()}


def of_epochs(data: DataSummary, split: Split, outcome: Outcome) -> Columns:
    if (curve := outcome.arrays.get("training_curve")) is None or not len(curve):
        return {}
    losses = zip(("training_loss", "held_out_loss"), curve.reshape(len(curve), -1).T, strict=False)
    return {"epoch": np.arange(1, len(curve) + 1), **dict(losses)}


def of_places(instance_ids: Array | None, coordinates: Array | None) -> Columns:
    """What says which instance a row is about, beside its position."""
    columns = {} if instance_ids is None else {"instance_id": instance_ids}
    return columns if coordinates is None else columns | dict(zip("xyz", coordinates.T, strict=False))


def by_class(name: str, values: Array | None, classes: Iterable[Any]) -> Columns:
    """One column or, where the values have a column for each class, `name_CLASS` for each."""
    if values is None:
        return {}
    if values.ndim == 1:
        return {name: values}
    return {f"{name}_{label}": column for label, column in zip(classes, values.T, strict=False)}


def length(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def stacked(parts: Sequence[Columns], first: Sequence[str]) -> Columns:
    """The parts' rows, with NaN where a part lacks a column. The columns in `first` are always there."""
    if not parts:
        return {name: np.empty(0, object) for name in first}
    table = {}
    for name in dict.fromkeys([*first, *(name for part in parts for name in part)]):
        pieces = [part[name] if name in part else np.full(length(part), np.nan) for part in parts]
        table[name] = np.concatenate([p.astype(object) if p.dtype.kind in "SU" else p for p in pieces])
    return table


def with_swept(table: pd.DataFrame, swept: Mapping[str, Mapping[str, Mapping[str, Any]]]) -> pd.DataFrame:
    """Adds a column for each parameter in `swept["dataset"][name]` and in `swept["learner"][name]`.

    One whose name is taken is called `dataset_NAME` or `learner_NAME`.
    """
    for owner, by_name in swept.items():
        for parameter in dict.fromkeys(key for parameters in by_name.values() for key in parameters):
            values = [by_name.get(name, {}).get(parameter, np.nan) for name in table[owner]]
            table[f"{owner}_{parameter}" if parameter in table else parameter] = values
    return table
