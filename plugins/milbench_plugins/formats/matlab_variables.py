"""Tells by their shapes and names which of a MATLAB file's variables are the features, ids and labels."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from milbench import InputError
from milbench.toolkit import Array, suggestion
from milbench_plugins.formats.matlab_file import Opaque

USUAL_NAMES = {
    "features": r"features?|x|data|instances?|inst|bags?",
    "bag": r"bag_?(ids?|index|idx|names?)?|bags|ids?|milbag",
    "label": r"(bag_?)?(labels?|class(es)?|targets?)|y|l",
}


def has_usual_name(option: str, name: str) -> bool:
    return (
        option in USUAL_NAMES and re.fullmatch(USUAL_NAMES[option], name.split(".")[-1].lower()) is not None
    )


@dataclass
class Variables:
    path: Path
    variables: dict[str, Any]
    named: dict[str, Any]
    """The variable that each option names, or None."""

    def choose(
        self, option: str, what: str, *tests: Callable[[Any], bool], taken: tuple[str, ...] = ()
    ) -> str:
        """The variable that the option names; else the only one, or only usual name, that passes a test."""
        free = {name: value for name, value in self.variables.items() if name not in taken}
        fitting = [[name for name, value in free.items() if test(value)] for test in tests]
        if (wanted := self.named[option]) is not None:
            if wanted not in self.variables:
                raise InputError(f'{self.path} has no variable "{wanted}". {suggestion(str(wanted), free)}')
            fitting = [[wanted]] if any(wanted in names for names in fitting) else []
        names = next(filter(None, fitting), [])
        if not names:
            raise self._nothing_fits(option, what)
        usual = [name for name in names if has_usual_name(option, name)]
        if len(usual or names) > 1:
            choices = " or ".join(f"{option}={name}" for name in usual or names)
            raise InputError(f"{self.path}: more than one variable could be {what}. Pass {choices}.")
        return (usual or names)[0]

    def _nothing_fits(self, option: str, what: str) -> InputError:
        if objects := [value for value in self.variables.values() if isinstance(value, Opaque)]:
            return InputError(
                f"{self.path} holds a MATLAB class object ({objects[0]}), which SciPy cannot decode. "
                "Load it in MATLAB, copy its contents into plain arrays with a row for each instance, and "
                "re-save them: save('plain.mat', 'features', 'bag_ids', 'labels', '-v7')."
            )
        held = ", ".join(f"{name} ({' × '.join(map(str, v.shape))})" for name, v in self.variables.items())
        cause = f"{self.named[option]} cannot be" if self.named[option] else "no variable can be"
        way_out = " For bags with no labels, pass labelled=false." if option == "label" else ""
        return InputError(f"{self.path}: {cause} {what}. The file holds {held or 'nothing'}.{way_out}")

    def vector(self, option: str, what: str, lengths: set[int], taken: tuple[str, ...]) -> tuple[str, Array]:
        what += f" ({' or '.join(f'{length:,}' for length in sorted(lengths))} values)"
        name = self.choose(option, what, lambda value: len(as_vector(value, lengths)) > 0, taken=taken)
        return name, as_vector(self.variables[name], lengths)


def flatten(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A struct's fields are variables of their own, and so are the columns of a cell such as bags × 2."""
    if isinstance(value, dict):
        for key, field in value.items():
            yield from flatten(f"{name}.{key}" if name else key, field)
    elif is_cell(value) and value.ndim == 2 and min(value.shape) > 1 and not name.endswith("lablist"):
        alike = all(len({np.size(entry) == 1 for entry in column}) == 1 for column in value.T)
        for number, column in enumerate(value.T if alike or len(value) >= len(value.T) else value, 1):
            yield f"{name}.{number}", column
    else:
        yield name, value


def is_cell(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == object


def _is_numeric(value: Any) -> bool:
    return (isinstance(value, np.ndarray) or sparse.issparse(value)) and value.dtype.kind in "biuf"


def is_matrix(value: Any) -> bool:
    return _is_numeric(value) and value.ndim == 2 and max(value.shape) > 1 and min(value.shape) > 0


def is_full_matrix(value: Any) -> bool:
    return is_matrix(value) and min(value.shape) > 1


def holds_bags(value: Any) -> bool:
    return is_cell(value) and all(map(_is_numeric, value.flat)) and any(map(is_matrix, value.flat))


def as_vector(value: Any, lengths: set[int]) -> Array:
    """Numbers or texts in a row, a column or a cell; empty for anything else, or for another length."""
    shape = getattr(value, "shape", ())
    if not shape or max(shape) not in lengths or sum(side != 1 for side in shape) > 1:
        return np.empty(0)
    if is_cell(value):
        single = all(isinstance(entry, np.ndarray) and entry.size == 1 for entry in value.flat)
        return np.array([entry.item() for entry in value.flat] if single else [])
    return np.ravel(value.toarray() if sparse.issparse(value) else value)
