"""Pickles that outlast the classes that they hold.

A registered learner is saved by its name, so its class may move. A class whose attributes change sets
`state_version` and `upgrade_state(state, version)` in its own body, and a learner whose helper classes move
lists them in `moved_classes`.
"""

import pickle
from collections.abc import Iterable, Mapping
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import IO, Any

import cloudpickle

from milbench.errors import InputError
from milbench.registry import Registry

MOVED_CLASSES = {
    "milbench.learning.pairs:Kernel": "milbench.toolkit.pairs:Kernel",
    "milbench.learning.scaling:Scaler": "milbench.toolkit.scaling:Scaler",
    "milbench.predicting.model:Model": "milbench.results.model:Model",
}
"""The harness's own, since the first release."""
FIRST_VERSION = 1
_WITHOUT_STATE = (float, int, str, type, FunctionType, ModuleType)
_COLLECTIONS = (list, tuple, set, frozenset)


def dump(value: Any, file: IO[bytes], registry: Registry) -> dict[str, int]:
    """Write the pickle. Returns the versions of state that it holds, by learner name or class path."""
    pickler = _Pickler(file, registry)
    pickler.dump(value)
    classes = {base for part in _objects_in(value) for base in type(part).__mro__}
    return {
        pickler.persistent_id(cls) or _path_of(cls): _version_of(cls)
        for cls in classes
        if _version_of(cls) != FIRST_VERSION
    }


def load(file: IO[bytes], versions: Mapping[str, int], registry: Registry) -> Any:
    """Read a pickle, and bring each object in it from the state that `versions` names to today's."""
    unpickler = _Unpickler(file, registry)
    value = unpickler.load()
    saved = {}
    for name, version in versions.items():
        with suppress(ImportError):  # A base class that is gone has nothing to upgrade.
            cls = unpickler.find_class(*name.split(":")) if ":" in name else unpickler.persistent_load(name)
            saved[cls] = version
            if version > _version_of(cls):
                raise InputError(f"a newer version of {name} saved it. Upgrade, or fit the model again.")
    for part in _objects_in(value):
        for cls in reversed(type(part).__mro__):
            version = saved.get(cls, FIRST_VERSION)
            if version < _version_of(cls) and cls.__module__ != "__main__":  # That came with its own code.
                _upgrade(part, cls, version)
    return value


def _upgrade(part: Any, cls: type, version: int) -> None:
    if "upgrade_state" not in vars(cls):
        raise InputError(f"{cls.__name__} has changed since, and has no upgrade_state. Fit the model again.")
    upgrade = vars(cls)["upgrade_state"].__get__(None, type(part))  # This class's own, bound to the subclass.
    state = upgrade(dict(vars(part)), version)
    vars(part).clear()
    vars(part).update(state)


def _version_of(cls: type) -> int:
    return int(vars(cls).get("state_version", FIRST_VERSION))


def _path_of(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def _objects_in(value: Any) -> list[Any]:
    """Each object with attributes that can be reached from `value`, after those that it holds."""
    found, seen = [], set()

    def visit(parts: Iterable[Any]) -> None:
        for part in parts:
            if isinstance(part, _WITHOUT_STATE) or id(part) in seen:
                continue
            seen.add(id(part))
            if isinstance(part, dict):
                visit(part.values())
            elif isinstance(part, _COLLECTIONS):
                visit(part)
            if isinstance(attributes := getattr(part, "__dict__", None), dict):
                visit(list(attributes.values()))
                found.append(part)

    visit([value])
    return found


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]  # cloudpickle has no types
    def __init__(self, file: IO[bytes], registry: Registry) -> None:
        super().__init__(file)
        targets = {entry.name: entry.target for entry in registry.entries("learner") if ":" not in entry.name}
        self._names = {
            _path_of(target) if isinstance(target, type) else target: name
            for name, target in targets.items()
            if isinstance(target, type | str)
        }

    def persistent_id(self, value: Any) -> str | None:
        return self._names.get(_path_of(value)) if isinstance(value, type) else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], registry: Registry) -> None:
        super().__init__(file)
        self._registry = registry
        self._moved: dict[str, Any] = dict(MOVED_CLASSES)

    def persistent_load(self, name: Any) -> Any:
        entry = self._registry.find(name, "learner")
        if entry is None or entry.missing:
            raise ImportError(f'the learner "{name}" {entry.missing if entry else "is not installed"}')
        return self._noted(entry.load())

    def find_class(self, module: str, name: str) -> Any:
        try:
            return self._noted(super().find_class(module, name))
        except (ImportError, AttributeError) as error:
            path = f"{module}:{name}"
            if path not in self._moved:
                self._ask_learners(module)
            if path not in self._moved:
                raise ImportError(str(error)) from None
        target = self._moved[path]
        return self.find_class(*target.split(":")) if isinstance(target, str) else self._noted(target)

    def _noted(self, found: Any) -> Any:
        """A pickle names a learner before the helpers in its state, so it can say where those are now."""
        for base in reversed(found.__mro__) if isinstance(found, type) else ():
            self._moved |= vars(base).get("moved_classes", {})
        return found

    def _ask_learners(self, module: str) -> None:
        """For a learner that was saved by its class's path: those of its package may know that path."""
        for entry in self._registry.entries("learner"):
            if isinstance(entry.target, str) and entry.target.split(".")[0] == module.split(".")[0]:
                with suppress(InputError):
                    self._noted(entry.load())
