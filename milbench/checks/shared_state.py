"""What a learner's classes and modules hold, which all its instances share."""

import sys
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import numpy as np

from milbench.data.identity import digest_of
from milbench.execution.packing import STATELESS_LIBRARIES


def shared_state(learner: Any) -> dict[str, object]:
    """By its dotted name, a mark of each value that changes when the value does."""
    state: dict[str, object] = {}
    for kind in type(learner).__mro__:
        if kind.__module__.partition(".")[0] not in STATELESS_LIBRARIES:
            state |= dict(_marks(kind, f"{kind.__qualname__}."))
            if module := sys.modules.get(kind.__module__):
                state |= dict(_marks(module, ""))
    return state


def _marks(owner: Any, prefix: str) -> Iterator[tuple[str, object]]:
    for name, value in list(vars(owner).items()):
        if isinstance(value, FunctionType):
            defaults = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
            yield f"a default argument of {prefix}{name}", list(map(_mark, defaults))
        elif not name.startswith("__"):
            yield prefix + name, _mark(value)


def _mark(value: Any) -> object:
    if isinstance(value, dict | list | set):
        return [id(item) for item in (value.values() if isinstance(value, dict) else value)]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return digest_of(value)
    return repr(value) if isinstance(value, int | float | str) else id(value)
