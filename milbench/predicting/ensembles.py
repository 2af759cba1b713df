"""The models that an argument of `predict` names, and one answer from all of theirs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from milbench.analysis.pooling import pooled_answers
from milbench.arrays import Floats
from milbench.data.bags import Bags
from milbench.errors import InputError
from milbench.learning.answers import Answers
from milbench.learning.contract import flat_instance_scores
from milbench.phrases import first_few
from milbench.registry import Plugins
from milbench.results.database import FILE_NAME
from milbench.results.model import SUFFIX, Model, load_model
from milbench.results.store import models_folder, saved_runs
from milbench.tasks.base import Task

Models: TypeAlias = Model | str | Path | Sequence[Model | str | Path]
"""A model, its file, a folder of such files, or a list of any of these."""


def models_of(given: Models, plugins: Plugins) -> list[Model]:
    models = []
    for item in [given] if isinstance(given, Model | str | Path) else given:
        if isinstance(item, Model):
            models.append(item)
        else:
            models += [load_model(file, plugins=plugins) for file in model_files(Path(item).expanduser())]
    if not models:
        raise InputError("The list of models is empty. Give at least one.")
    first = models[0]
    for model in models:
        alike = (model.task, model.features, model.impute) == (first.task, first.features, first.impute)
        if not alike or list(map(str, model.classes)) != list(map(str, first.classes)):
            raise InputError(
                f"{first!r} and {model!r} differ in their task, classes or features, so they make no "
                "ensemble. Use them one at a time."
            )
    return models


def model_files(path: Path) -> list[Path]:
    """A file, or the models of one learner on one data set below a folder: of a store's, its last run's."""
    if not path.is_dir():
        return [path]
    if (path / FILE_NAME).is_file() and (runs := saved_runs(path)):
        path = path / models_folder(max(runs))
    files = sorted(file for file in path.rglob(f"[!.]*{SUFFIX}") if file.is_file())
    if not files:
        raise InputError(f"{path} holds no model. `milbench run --save-models` keeps each fold's.")
    if len(folders := sorted({str(file.parent) for file in files})) > 1:
        raise InputError(
            f"{path} holds the models of several learners or data sets. Name one of these folders:\n"
            + first_few(folders, "\n", most=30)
        )
    return files


def combined(members: Sequence[Answers], task: Task, n_classes: int) -> Answers:
    if len(members) == 1:
        return members[0]
    bags = np.tile(np.arange(len(members[0].predictions)), len(members))
    return Answers(**pooled_answers(members, bags, task, n_classes))


def mean_instance_values(models: Sequence[Model], bags: Bags, method: str) -> Floats | None:
    """Of `instance_scores` or `attention`; None unless every model gives them."""
    total: Any = 0
    for model in models:
        if (values := flat_instance_scores(model.learner, bags, method, len(model.classes))) is None:
            return None
        total += values
    return np.asarray(total / len(models))
