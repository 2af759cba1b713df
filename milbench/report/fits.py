"""Charts of one learner on one data set: its task's own, heatmaps of its bags, and its training."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from milbench.analysis.pooling import Tested, pool
from milbench.analysis.trials import Trials
from milbench.arrays import Array, Floats
from milbench.registry import resolve
from milbench.report.vega import SMALL, Chart, Spec, axis, colour, layer
from milbench.results.scoring import fold_of

_MOST_CELLS, _MOST_CLASSES, _MOST_FOLDS = 40, 3, 10


def charts_of(trials: Trials, row: int) -> dict[str, Chart]:
    """By the names of their files."""
    data, tested = trials.data, list(_each_bag_once(trials.tested(row)))
    if not tested:
        return {}
    folds, charts = [fold_of(data, *part) for part in tested], {}
    for name, function in data.task.charts.items():
        try:
            spec = dict(resolve(function)(folds, data.classes) or {})
        except Exception as error:  # A plugin's chart must not cost a run its report.
            warnings.warn(f"The chart {name} failed: {type(error).__name__}: {error}", stacklevel=1)
            continue
        title, caption = spec.pop("title", name), spec.pop("description", "")
        if spec:
            charts[name] = Chart(title, [spec], caption)
    own = {"heatmaps": _heatmaps(trials, tested), "training": _training(trials, row)}
    return charts | {name: chart for name, chart in own.items() if chart}


def _each_bag_once(parts: list[Tested]) -> Iterator[Tested]:
    seen: set[int] = set()
    for test, outcome in parts:
        if seen.isdisjoint(test.tolist()):
            seen.update(test.tolist())
            yield test, outcome


def _heatmaps(trials: Trials, tested: list[Tested]) -> Chart | None:
    data, values = trials.data, dict[int, Floats]()
    if data.coordinates is None or data.coordinates.shape[1] < 2:
        return None
    what = "instance score" if tested[0][1].instance_scores is not None else "attention"
    for test, outcome in tested:
        if (flat := outcome.arrays.get(what, outcome.instance_scores)) is None:
            return None
        sizes = np.diff(data.offsets)[test]
        if flat.ndim == 2:  # a column for each class, of which the predicted one is shown
            flat = flat[np.arange(len(flat)), np.repeat(np.asarray(outcome.predictions), sizes)]
        values |= dict(zip(test, np.split(flat, np.cumsum(sizes)[:-1]), strict=True))
    panels = []
    for bag, why in _telling_bags(trials, tested).items():
        rows = np.arange(data.offsets[bag], data.offsets[bag + 1])
        name = data.bag_ids[bag] if data.bag_ids else f"bag {bag}"
        hottest = rows[values[bag].argmax()]
        if data.slides is not None:
            rows = rows[data.slides[rows] == data.slides[hottest]]
            name += f": {(data.slides if data.instance_ids is None else data.instance_ids)[hottest]}"
        if not len(rows := rows[np.isfinite(data.coordinates[rows, :2]).all(axis=1)]):
            continue
        panel = _heatmap(data.coordinates[rows], values[bag][rows - data.offsets[bag]], what)
        columns = data.task.columns(data.labels[[bag]])
        truth = ", ".join(f"{key} {column[0]:.4g}" for key, column in columns.items())
        truth = f"label {data.classes[data.labels[bag]]}" if data.task.has_classes else truth
        panels.append(panel | {"title": {"text": name, "subtitle": [why, truth], "limit": SMALL}})
    caption = f"Each cell shows the highest {what} in it, from the fold that tested the bag. y runs down."
    if data.slides is not None:
        caption += " Of a bag's slides, the one with its top instance is shown."
    return Chart("Heatmaps", panels, caption) if panels else None


def _telling_bags(trials: Trials, tested: list[Tested]) -> dict[int, str]:
    """For each predicted class, the bags with its highest and lowest score; else the extreme predictions."""
    bags, pooled = pool(tested)
    predictions = np.asarray(pooled.predictions)
    scores = pooled.scores if pooled.probabilities is None else pooled.probabilities
    if scores is None or not trials.data.task.has_scores:
        highest, lowest = bags[predictions.argmax()], bags[predictions.argmin()]
        return {highest: "highest prediction", lowest: "lowest prediction"}
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    found: dict[int, str] = {}
    for label in np.unique(predictions)[::-1][:_MOST_CLASSES]:
        ordered = bags[predictions == label][np.argsort(scores[predictions == label, label])]
        found.setdefault(ordered[-1], f"predicted {trials.data.classes[label]}, most certain")
        found.setdefault(ordered[0], f"predicted {trials.data.classes[label]}, least certain")
    return found


def _heatmap(coordinates: Array, values: Floats, what: str) -> Spec:
    """Instances are pooled into a small grid, whose cells are no smaller than the gaps between instances."""
    places = coordinates[:, :2].astype(float) - coordinates[:, :2].min(axis=0)
    gaps = np.concatenate([np.diff(np.unique(column)) for column in places.T])
    across = min(_MOST_CELLS - 1, 2 * len(places) ** 0.5)
    side = max(np.median(gaps) if len(gaps) else 1, places.max() / across)
    x, y = np.rint(places / side).astype(int).T
    cells = pd.DataFrame({"x": x, "y": y, "value": values}).groupby(["x", "y"], as_index=False).max()
    grid = {"type": "ordinal", "axis": None, "scale": {"domain": np.arange(max(x.max(), y.max()) + 1)}}
    shade = {"field": "value", "type": "quantitative", "title": what, "scale": {"scheme": "viridis"}}
    encoding = {"x": grid | {"field": "x"}, "y": grid | {"field": "y"}, "color": shade}
    flatten = {"transform": [{"flatten": list(cells)}], "width": 220, "height": 220}
    return layer("rect", encoding, [cells.to_dict("list")]) | flatten


def _training(trials: Trials, row: int) -> Chart | None:
    curves = [o.arrays["training_curve"] for _, o in trials.tested(row) if "training_curve" in o.arrays]
    rows = [
        {"fold": fold, "bags": bags, "epoch": np.arange(len(curve)) + 1, "loss": loss}
        for fold, curve in enumerate(curves[:_MOST_FOLDS])
        for bags, loss in zip(("training", "held out"), curve.T, strict=False)
    ]
    encoding = {
        "x": axis("epoch", "epoch"),
        "y": axis("loss", "loss"),
        "detail": {"field": "fold"},
        "strokeDash": {"field": "bags", "title": None, "sort": None},
    }
    panel = layer("line", encoding, rows, color=colour(row), strokeWidth=1)
    panel["transform"] = [{"flatten": ["epoch", "loss"]}]
    return Chart("Training", [panel], f"A line for each fold, up to {_MOST_FOLDS}.") if rows else None
