"""Where the training bags of each size come from: a generator, or parts of a fixed data set."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from milbench.analysis.curves import Condition
from milbench.arrays import Ints
from milbench.errors import InputError
from milbench.planning.choices import Choice
from milbench.planning.plan import Plan, Problem, is_generator
from milbench.registry import Registry

_LADDER = [10 * 2**step for step in range(14)]
"""The numbers of bags that are tried when none are given."""
_SHORT_LADDER = _LADDER[:-2]
"""For generators that give no exponent. They may break a learner, which would then climb to the very top."""
_LADDER_VALUES, _MOST_VALUES = 10**7, 10**9
"""The most values in one sample: on the ladder, and when asked for."""


@dataclass(frozen=True)
class BagSource:
    """`problem` holds hold-out splits of the data set, or of a small sample from the generator."""

    name: str
    problem: Problem
    generator: Choice | None
    trials: int

    @property
    def values_per_bag(self) -> float:
        bags = self.problem.data.bags
        return float(bags.sizes.mean() * bags.n_features)

    def sizes(self, asked: list[int] | None, first: "BagSource") -> list[int]:
        """The numbers of training bags to try, in rising order."""
        if self.generator is None:
            least, most = (
                max(len(self.problem.data.classes), 2),
                min(len(s.train) for s in self.problem.splits),
            )
            ladder = [size for size in _LADDER if least <= size < most] + [most]
        else:
            least, most = 2, int(_MOST_VALUES / self.values_per_bag)
            steps = _LADDER if self is first or self._swept(first) else _SHORT_LADDER
            ladder = [size for size in steps if size * self.values_per_bag <= _LADDER_VALUES] or steps[:1]
        if asked and not least <= asked[0] <= asked[-1] <= most:
            raise InputError(f"{self.name} can give from {least} to {most:,} training bags. Change `bags`.")
        return asked or ladder

    def drawn(self, size: int, trial: int, seed: int) -> Choice:
        """The generator's call for this trial. A trial keeps its seed, and so its concept, at every size."""
        assert self.generator is not None
        entropy = [seed, self.generator.parameters.get("seed", 0), trial]
        changes = {"bags": size, "seed": int(np.random.SeedSequence(entropy).generate_state(1)[0])}
        return replace(self.generator, parameters=self.generator.parameters | changes)

    def subsamples(self, size: int, seed: int) -> list[tuple[Ints, Ints]]:
        """For each trial its test bags, and a stratified part of the others."""
        rng, labels = np.random.default_rng(seed), self.problem.data.strata
        return [
            (np.sort(split.train[_stratified_order(labels[split.train], rng)[:size]]), split.test)
            for split in self.problem.splits[: self.trials]
        ]

    def condition(self, first: "BagSource") -> Condition:
        data = self.problem.data
        return Condition(
            dims=data.bags.n_features,
            bag_size=float(data.bags.sizes.mean()),
            generated=self.generator is not None,
            has_box=self.problem.summary.true_box is not None,
            sweeps=self._swept(first),
        )

    def _swept(self, first: "BagSource") -> str | None:
        """The one size, "dims" or "bag_size", in which this generator's call differs from the first's."""
        if self.generator is None or first.generator is None or self.generator.name != first.generator.name:
            return None
        ours, theirs = self.generator.parameters, first.generator.parameters
        changed = [key for key in (ours | theirs) if key != "bags" and ours.get(key) != theirs.get(key)]
        swept = changed in (["dims"], ["bag_size"]) and np.isscalar(ours.get(changed[0], 0))
        return changed[0] if swept else None


def sources_of(data: Any, plan: Plan, trials: tuple[int, int], registry: Registry) -> list[BagSource]:
    """`plan` was made from `data`. `trials` are for the first data set and for each of the others."""
    listed = isinstance(data, Iterable) and not isinstance(data, str)
    items = data.values() if isinstance(data, Mapping) else data if listed else [data]
    for_first, for_others = trials
    sources: list[BagSource] = []
    for (name, problem), item in zip(plan.problems.items(), items, strict=True):
        choice = Choice.from_spec(item) if isinstance(item, str) else item
        generates = is_generator(choice, registry)
        sources.append(
            BagSource(name, problem, choice if generates else None, for_others if sources else for_first)
        )
    return sources


def _stratified_order(labels: Ints, rng: np.random.Generator) -> Ints:
    """A random order that starts with a bag of each class, and goes on with the classes in proportion."""
    progress = np.empty(len(labels))
    for label, count in enumerate(np.bincount(labels)):
        progress[labels == label] = rng.permutation(count) / count
    return progress.argsort(kind="stable")
