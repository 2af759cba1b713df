"""Reference results: predictions that come with a suite, so that nobody has to fit its learners again.

The file is an `.npz` beside the suite. It holds no features, labels or times: only a hash of each data set
and of its splits, and each learner's answers for the test bags, one fold after another.
"""

import json
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from milbench.arrays import Array
from milbench.data.files import replacing
from milbench.data.identity import digest_of
from milbench.data.splits import Split
from milbench.errors import InputError
from milbench.results.outcome import Outcome
from milbench.results.records import DataSummary, Record, Run

SUFFIX = ".reference.npz"
FORMAT = 1
NEEDS = ("scores", "probabilities")
"""All that a metric may need of reference results."""


def _key(data: DataSummary, splits: Sequence[Split], seed: int) -> str:
    """The same for the same bags, labels and folds. The run's seed counts, as the folds' seeds follow it."""
    sides = (side.astype(np.int64) for split in splits for side in (split.train, split.test))
    return digest_of(data.digest, str(seed), str([(split.repeat, split.fold) for split in splits]), *sides)


class Reference:
    def __init__(self, path: Path) -> None:
        with np.load(path) as file:
            self._arrays = dict(file)
        index = json.loads(str(self._arrays["index"]))
        if index["format"] != FORMAT:
            raise InputError(f"{path} has the format {index['format']}, from another milbench. Upgrade it.")
        self.version: str = index["version"]
        self.learners: list[str] = index["learners"]
        self.tasks: list[str] = index["tasks"]
        self._folds: dict[str, list[dict[str, Any]]] = index["folds"]

    def outcomes(
        self, learner: str, data: DataSummary, splits: Sequence[Split], seed: int
    ) -> list[Outcome] | None:
        """One for each split, or None unless these are the very data and splits that the file was made on."""
        name = f"{_key(data, splits, seed)} {learner}"
        if name not in self._folds:
            return None
        outcomes, start = [], 0
        for split, fold in zip(splits, self._folds[name], strict=True):
            facts = fold["facts"] | {"reference": self.version}
            outcomes.append(outcome := Outcome(fold["status"], fold["message"], facts=facts))
            if outcome.status != "ok":
                continue
            rows = slice(start, start + len(split.test))
            start = rows.stop
            predictions = self._part(f"{name} predictions", rows)
            assert predictions is not None
            outcome.predictions = data.task.checked_predictions(predictions, len(data.classes))
            outcome.scores = self._part(f"{name} scores", rows)
            if (chances := self._part(f"{name} probabilities", rows)) is not None:
                outcome.probabilities = np.column_stack([1 - chances.sum(axis=1), chances])
        return outcomes

    def _part(self, name: str, rows: slice) -> Array | None:
        return self._arrays[name][rows].astype(np.float64) if name in self._arrays else None


def write_reference(run: Run, path: Path) -> None:
    """Keep a run's predictions, in single precision."""
    folds: dict[str, list[dict[str, Any]]] = {}
    arrays: dict[str, Any] = {}
    seed = run.provenance["settings"]["seed"]
    for dataset, data in run.datasets.items():
        for learner in run.learners:
            records = [
                record for record in run.records if (record.dataset, record.learner) == (dataset, learner)
            ]
            name = f"{_key(data, [record.split for record in records], seed)} {learner}"
            folds[name] = [_described(record.outcome) for record in records]
            arrays |= {f"{name} {what}": values for what, values in _answers(records).items()}
    tasks = sorted({data.task.name for data in run.datasets.values()})
    index = {"format": FORMAT, "version": version("milbench"), "learners": run.learners, "tasks": tasks}
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, index=json.dumps(index | {"folds": folds}), **arrays)


def _described(outcome: Outcome) -> dict[str, Any]:
    facts = {"did_not_learn": True} if outcome.facts.get("did_not_learn") else {}
    return {"status": outcome.status, "message": outcome.message, "facts": facts}


def _answers(records: list[Record]) -> dict[str, Array]:
    finished, answers = [record.outcome for record in records if record.outcome.status == "ok"], {}
    for what in ("predictions", *NEEDS):
        parts = [getattr(outcome, what) for outcome in finished]
        if parts and all(part is not None for part in parts):
            answers[what] = np.concatenate(parts).astype(np.float32)
    if "probabilities" in answers:  # The first class has what the others leave.
        answers["probabilities"] = answers["probabilities"][:, 1:]
    return answers
