"""Decides which stored folds still hold, and says why the others are fitted again."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from milbench.execution.dependencies import DependencyCheck
from milbench.execution.gpus import visible_models
from milbench.planning.settings import Settings
from milbench.results.model import Model
from milbench.results.outcome import Outcome
from milbench.results.records import DataSummary
from milbench.results.store import Store, Stored

_COHORTS_FACT, _MODEL_FACT = "cohort_digests", "model_digest"


@dataclass(frozen=True)
class Needs:
    """What a run asks of each fold of one data set, as digests."""

    digest: str
    cohorts: dict[str, str]
    model: str | None
    """None in a run that saves no models."""

    @classmethod
    def of(cls, data: DataSummary, model: Model | None) -> "Needs":
        return cls(data.digest, data.cohort_digests, None if model is None else model.names_digest)

    def note_in(self, outcome: Outcome) -> None:
        """Record which of them a new fold meets."""
        if outcome.cohorts:
            outcome.facts[_COHORTS_FACT] = self.cohorts
        if outcome.model:
            outcome.facts[_MODEL_FACT] = self.model

    def unmet_by(self, fold: Stored) -> str | None:
        facts = fold.outcome.facts
        if self.model and not fold.has_model:
            return "their models were not saved"
        if self.model and facts.get(_MODEL_FACT) != self.model:
            return "their models have other names of classes or features, or other options"
        for name, digest in self.cohorts.items():
            if facts.get(_COHORTS_FACT, {}).get(name) != digest:
                return f"the cohort {name} is new or changed"
        return None


class Reuse:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._check = DependencyCheck(cache(partial(_gpu_models, settings.scheduler)))
        self._refits = Counter[tuple[str, str]]()

    def find(
        self, learner: str, key: str, dataset: str, needs: Needs, splits: Collection[str]
    ) -> dict[str, Stored]:
        """By the key of its split, the newest fold that fitting again would only repeat."""
        found, earlier = {}, self._store.earlier(key, needs.digest)
        superseded, change = self._superseded(learner, key, dataset, needs.digest)
        for split in splits:
            folds = [fold for fold in earlier.get(split, ()) if _was_fitted(fold)]
            if usable := next((fold for fold in folds if self._objection(fold, needs) is None), None):
                found[split] = usable
            elif folds:
                self._refits[learner, str(self._objection(folds[0], needs))] += 1
            elif split in superseded:
                self._refits[learner, change] += 1
        return found

    def reasons(self) -> list[dict[str, Any]]:
        return [
            {"learner": learner, "folds": count, "reason": reason}
            for (learner, reason), count in self._refits.items()
        ]

    def _superseded(self, learner: str, key: str, dataset: str, digest: str) -> tuple[set[str], str]:
        """The splits that were fitted when these names stood for another learner or other data, and which."""
        last_key = self._store.last_learner_keys.get(learner, key)
        last_digest = self._store.last_digests.get(dataset, digest)
        if (last_key, last_digest) == (key, digest):
            return set(), ""
        change = "the data changed" if last_key == key else "its parameters, class or threads changed"
        return set(self._store.earlier(last_key, last_digest)), change

    def _objection(self, fold: Stored, needs: Needs) -> str | None:
        if fold.status != "ok":
            return "they had failed"
        outcome, settings = fold.outcome, self._settings
        if settings.timeout and outcome.fit_seconds + outcome.predict_seconds > settings.timeout:
            return "they ran past this run's timeout"
        if settings.memory and outcome.peak_mb > settings.memory:
            return "they took more than this run's memory"
        return self._check.first_change(fold.code) or needs.unmet_by(fold)


def _was_fitted(fold: Stored) -> bool:
    """Not one that was skipped, nor one that was taken from reference results and so has no code."""
    return bool(fold.code) if fold.status == "ok" else fold.status != "skipped"


def _gpu_models(scheduler: Any) -> list[str]:
    if scheduler is None:
        return visible_models()
    from milbench.execution.cluster import cluster_gpu_models

    return cluster_gpu_models(scheduler)
