"""`predict`: a model's scores for new bags and their instances."""

import math
import warnings
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from milbench.arrays import Array, Floats, Ints
from milbench.data.bags import Bags
from milbench.data.dataset import Dataset
from milbench.data.files import input_paths
from milbench.data.identity import bag_fingerprints
from milbench.errors import InputError
from milbench.learning.answers import Answers, answers_of
from milbench.metrics import Fold, measure_each
from milbench.phrases import counted
from milbench.planning.choices import chosen_metrics
from milbench.predicting.ensembles import Models, combined, mean_instance_values, models_of
from milbench.predicting.new_data import NewData
from milbench.predicting.predictions import Predictions
from milbench.registry import Plugins, Registry, registry_for
from milbench.results.columns import Columns, by_class, of_places
from milbench.results.model import Model
from milbench.tasks.base import Task
from milbench.tasks.choosing import task_named


def predict(model: Models, data: Any, /, *, plugins: Plugins = (), **options: Any) -> Predictions:
    """Score bags with a model or its file, or with the ensemble of a list or a folder of them.

    `data` and `options` are whatever `load` takes. The data is read with the options that the training file
    was read with, unless `options` say otherwise, and its columns are matched by name. It needs no labels;
    if it has some, the result has the task's `metrics`.
    """
    registry, inputs = registry_for(plugins), input_paths(model, data, options)
    models = models_of(model, registry)
    first = models[0]
    if not set(first.plugins) <= set(registry.files) and not isinstance(model, Model):
        registry = registry_for(first.plugins)
    task, classes = task_named(first.task, registry), first.classes
    source = NewData(first, data, options, registry)
    read, bags = source.bags()

    members = [answers_of(member.learner, bags, len(classes), task=task) for member in models]
    answers = combined(members, task, len(classes))
    ids = np.arange(len(bags)) if read.bag_ids is None else np.array(read.bag_ids, dtype=object)
    per_bag = {"bag": ids, "prediction": task.decode(answers.predictions, classes)}
    per_bag |= by_class("score", answers.scores, classes)
    per_bag |= by_class("probability", answers.probabilities, classes)

    instances = None
    if values := _instance_values(models, bags):
        instances = pd.DataFrame(_instance_columns(read, ids, values, classes))
        if read.instance_ids is not None:
            key_rows = _key_rows(next(iter(values.values())), bags.offsets, answers.predictions)
            per_bag["key_instance"] = read.instance_ids[key_rows]

    metrics, tested_on = dict[str, float](), ""
    try:
        if (labelled := source.labelled(task, read)) is not None:
            seen = _were_trained_on(models, read, bags)
            metrics, tested_on = _tested(labelled, read, answers, seen, task, registry)
    except InputError as error:
        warnings.warn(f"There are no metrics, since the labels cannot be used: {error}", stacklevel=2)
    inputs += [*registry.files, *(path for member in models for path in member.inputs)]
    return Predictions(
        pd.DataFrame(per_bag), instances, metrics, tested_on, tuple(inputs), bags.side.get("slide")
    )


def _instance_values(models: Sequence[Model], bags: Bags) -> dict[str, Floats]:
    """Scores and attention, of which a learner may give either, both or neither."""
    methods = {"score": "instance_scores", "attention": "attention"}
    found = {name: mean_instance_values(models, bags, method) for name, method in methods.items()}
    return {name: values for name, values in found.items() if values is not None}


def _instance_columns(data: Dataset, ids: Array, values: dict[str, Floats], classes: Array) -> Columns:
    bags = data.bags
    columns = {"bag": ids[bags.owners], "instance": np.arange(bags.n_instances) - bags.offsets[bags.owners]}
    for name, column in values.items():
        columns |= by_class(name, column, classes)
    return columns | of_places(data.instance_ids, bags.coordinates)


def _key_rows(values: Floats, offsets: Ints, predictions: Array) -> list[int]:
    """Each bag's instance with the highest value: for the predicted class, if each class has its own."""
    if values.ndim == 2:
        values = values[np.arange(len(values)), np.repeat(predictions, np.diff(offsets))]
    return [start + int(values[start:stop].argmax()) for start, stop in pairwise(offsets.tolist())]


def _were_trained_on(models: Sequence[Model], data: Dataset, matched: Bags) -> Array:
    known = [model.fingerprints for model in models if model.fingerprints is not None]
    if not known:
        return np.zeros(len(data), dtype=bool)
    return np.isin(
        data.fingerprints if matched is data.bags else bag_fingerprints(matched), np.concatenate(known)
    )


def _tested(
    labelled: Dataset, scored: Dataset, answers: Answers, seen: Array, task: Task, registry: Registry
) -> tuple[dict[str, float], str]:
    """The metrics on the labelled bags that no model was fitted on, and which bags those are."""
    positions, labels = _positions_in(scored, labelled), labelled.labels
    if (new := ~seen[positions]).any():
        tested_on = counted(int(new.sum()), "labelled bag")
        if not new.all():
            tested_on += f", without the {(~new).sum():,} that it was fitted on"
        positions, labels = positions[new], labels[new]
    else:
        tested_on = f"{counted(len(labels), 'bag')} that it was fitted on, which is no test"
    fold = Fold(
        labels=labels,
        predictions=answers.predictions[positions],
        scores=None if answers.scores is None else answers.scores[positions],
        probabilities=None if answers.probabilities is None else answers.probabilities[positions],
        n_classes=len(labelled.classes),
        task=task.name,
    )
    values = measure_each(fold, chosen_metrics(task.default_metrics, registry))
    return {name: math.nan if isinstance(value, str) else value for name, value in values.items()}, tested_on


def _positions_in(scored: Dataset, labelled: Dataset) -> Ints:
    """Bags with the same instances get the same answers, so it does not matter which of them is found."""
    position = {fingerprint: bag for bag, fingerprint in enumerate(scored.fingerprints.tolist())}
    try:
        return np.array([position[fingerprint] for fingerprint in labelled.fingerprints.tolist()])
    except KeyError:
        raise InputError("with its labels, the data has other bags than without them.") from None
