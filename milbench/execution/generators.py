"""The global random generators, which research code often draws from."""

# ruff: noqa: NPY002  # The legacy generator is the one that such code uses.
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal

import numpy as np

from milbench.learning.contract import estimator_parameters


@dataclass(frozen=True)
class Generator:
    seed: Callable[[int], object]
    get_state: Callable[[], Any]
    set_state: Callable[[Any], object]
    fingerprint: Callable[[], object]
    """The state, in a form that `==` compares."""


def global_generators() -> dict[str, Generator]:
    """Those of the libraries that are loaded, by name."""
    found = {
        "random": Generator(random.seed, random.getstate, random.setstate, random.getstate),
        "numpy.random": Generator(
            np.random.seed, np.random.get_state, np.random.set_state, _numpy_fingerprint
        ),
    }
    if torch := sys.modules.get("torch"):
        found["torch"] = Generator(
            torch.manual_seed if _built_for_accelerators(torch) else torch.default_generator.manual_seed,
            torch.get_rng_state,
            torch.set_rng_state,
            lambda: torch.get_rng_state().numpy().tobytes(),
        )
    return found


def _built_for_accelerators(torch: Any) -> bool:
    """Seeding those takes milliseconds, even where there can be none."""
    backends = torch.backends
    return bool(backends.cuda.is_built() or backends.mps.is_built() or getattr(torch.version, "xpu", None))


def _numpy_fingerprint() -> object:
    return [part.tobytes() if isinstance(part, np.ndarray) else part for part in np.random.get_state()]


_seeded: dict[str, object] = {}
"""Each generator's fingerprint when it was last seeded."""
_seed: int | None = None


def seed_all(seed: int) -> None:
    global _seed
    _seed = seed
    for name, generator in global_generators().items():
        generator.seed(seed)
        _seeded[name] = generator.fingerprint()


def seed_on_import(module: ModuleType) -> None:
    """A learner may import PyTorch only in `fit`. That fold must draw what it would have drawn otherwise."""
    if module.__name__ == "torch" and _seed is not None:
        generator = global_generators()["torch"]
        generator.seed(_seed)
        _seeded["torch"] = generator.fingerprint()


def randomness_of(learner: Any) -> Literal["seeded", "global", "none"]:
    """Where a fit since `seed_all` can have had its randomness from."""
    parameters = estimator_parameters(learner) or ()
    if hasattr(learner, "random_state") or any(name.endswith("__random_state") for name in parameters):
        return "seeded"
    for name, generator in global_generators().items():
        if name in _seeded and generator.fingerprint() != _seeded[name]:
            return "global"
    return "none"
