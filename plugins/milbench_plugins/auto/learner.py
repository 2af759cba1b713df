"""`auto`."""

import numpy as np

from milbench import Bags, Capabilities, InstanceClassifier
from milbench.toolkit import (
    CLASSIFICATION,
    HEADED_TASKS,
    SEED,
    Array,
    Floats,
    Ints,
    LogOddsClassifier,
    Task,
    head_targets,
    held_out,
    inner_folds,
    seed_learner,
    task_named,
)
from milbench_plugins.auto.members import INSTANCE_TREES, WITNESS_SEARCH, Member, members_for
from milbench_plugins.auto.stacking import Blend, blend

TRIAL_BAGS = 2000
"""The members are weighed on at most this many bags."""
_FOLDS = 5
_LEAST_TREE_SHARE = 0.1
"""The instance trees have this say in instance scores, which the statistics members cannot give."""
_LEADING_SHARE = 0.5
"""A witness search with this much of the weight needs no help with instance scores."""


class Auto(InstanceClassifier, LogOddsClassifier):
    """A weighted sum of shipped learners, for real data with no tuning (milbench's own method).

    The members are set kernels, bag dissimilarities, MILES, kernels and trees on bag statistics, trees on
    instances, and a search for rare witnesses. Their weights and the calibration come from inner folds of
    the training bags. Scores are log odds, values or log hazards.
    """

    assumption = "none: its members make different assumptions, and the training bags decide among them"
    allowed = {"random_state": (SEED, None)}
    capabilities = Capabilities(HEADED_TASKS, sparse=True, many_classes=True)

    def __init__(self, random_state: int | None = None, task: str = "classification") -> None:
        self.random_state = random_state
        self.task = task

    def learn(self, bags: Bags, labels: Array, groups: Ints | None = None) -> None:
        task = self._members_task
        members, self.notes_ = members_for(bags, task, len(head_targets(labels, task)))
        blends = self._blends(members, bags, labels, groups)
        self.coefficients_ = dict(zip(members, np.transpose([b.coefficients for b in blends]), strict=True))
        self.bias_ = np.array([b.bias for b in blends])
        self.weights_ = dict(zip(members, np.mean([b.shares for b in blends], axis=0).tolist(), strict=True))
        wants_trees = self.weights_[WITNESS_SEARCH] < _LEADING_SHARE
        self.members_ = {
            name: seed_learner(member.learner, self._seed).fit(bags, labels, groups)
            for name, member in members.items()
            if self.weights_[name] or (name == INSTANCE_TREES and wants_trees)
        }
        self.notes_ += [
            f"{name[0].upper()}{name[1:]}: {note}"
            for name, model in self.members_.items()
            for note in getattr(model, "notes_", ())
        ]

    def score_bags(self, bags: Bags) -> Floats:
        weighted = [
            (member, self.coefficients_[name])
            for name, member in self.members_.items()
            if self.weights_[name]
        ]
        return _sum([(member.decision_function(bags), factor) for member, factor in weighted], self.bias_)

    def score_instances(self, bags: Bags) -> Floats:
        factors = self.coefficients_ | {
            INSTANCE_TREES: self.coefficients_[INSTANCE_TREES] + _LEAST_TREE_SHARE
        }
        scoring = [name for name, member in self.members_.items() if isinstance(member, InstanceClassifier)]
        return _sum(
            [(np.concatenate(self.members_[n].instance_scores(bags)), factors[n]) for n in scoring], 0
        )

    def _blends(
        self, members: dict[str, Member], bags: Bags, labels: Array, groups: Ints | None
    ) -> list[Blend]:
        """One blend or, with more than two classes, one for each against the rest."""
        task, trial = self._members_task, _drawn(self.rules.strata(labels), TRIAL_BAGS, self._seed)
        if len(trial) < len(bags):
            self.notes_.append(f"The members were weighed on {len(trial):,} of the {len(bags):,} bags.")
        bags, labels, groups = bags[trial], labels[trial], None if groups is None else groups[trial]
        targets = head_targets(labels, task)
        if not (folds := inner_folds(bags, labels, groups, _FOLDS, self._seed, task=task)):
            cause = "A class is too rare" if task == CLASSIFICATION else "The bags are too few"
            self.notes_.append(f"{cause} for inner folds: the members weigh alike, uncalibrated.")
            equal = np.full(len(members), 1 / len(members))
            return [Blend(equal, 0, equal)] * len(targets)
        learners = [
            seed_learner(member.stand_in or member.learner, self._seed) for member in members.values()
        ]
        scores = np.empty((len(targets), len(bags), len(members)))
        for column, answers in enumerate(held_out(learners, bags, labels, groups, folds, task)):
            for fold, answer in zip(folds, answers, strict=True):
                scores[:, fold.test, column] = np.asarray(
                    answer.scores if task.has_scores else answer.predictions
                ).T
        return [blend(*pair, task) for pair in zip(scores, targets, strict=True)]

    @property
    def _members_task(self) -> Task:
        """Grades are blended as the numbers that they are, and only the sum is rounded."""
        return task_named("regression") if self.task == "ordinal" else self.rules

    @property
    def _seed(self) -> int:
        return self.random_state or 0


def _drawn(strata: Ints, count: int, seed: int) -> Ints:
    """Positions of about `count` bags: the same share of each stratum, and at least ten of each."""
    if count >= len(strata):
        return np.arange(len(strata))
    order = np.random.default_rng(seed).permutation(len(strata))
    parts = (order[strata[order] == stratum] for stratum in range(strata.max() + 1))
    return np.sort(np.concatenate([bags[: max(len(bags) * count // len(strata), 10)] for bags in parts]))


def _sum(terms: list[tuple[Floats, Floats]], bias: Floats | int) -> Floats:
    """Each term is a member's scores and its factor for each class; with two classes there is one factor."""
    return np.asarray(sum(scores * factor for scores, factor in terms) + bias)
