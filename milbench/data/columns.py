"""What features are called, and which of them `ignore=` and `keep=` name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from milbench.arrays import Ints
from milbench.errors import InputError, suggestion
from milbench.phrases import first_few


class NoSuchFeature(InputError):
    """`ignore=` or `keep=` names a feature that the data lacks."""


def are_numbered(names: Sequence[str] | None) -> bool:
    """True where features have no names but their column numbers, perhaps with a few left out."""
    if names is None or not all(name.isdecimal() for name in names):
        return names is None
    numbers = list(map(int, names))
    return numbers == sorted(numbers) and numbers[-1] <= 2 * len(numbers) + 10


def feature_name(names: Sequence[str] | None, position: int) -> str:
    """What a user calls a feature: its name or, where it has none, its number counting from 1."""
    return str(position + 1) if names is None else names[position]


def name_key(name: Any) -> str:
    """Names that differ only in letter case or in the spaces around them are one name."""
    return str(name).strip().casefold()


def feature_positions(option: str, chosen: Any, names: Sequence[str] | None, count: int) -> list[int]:
    """The positions of one or more features, each a name or a number (1 is the first, -1 the last)."""
    if isinstance(chosen, str) and chosen not in (names or ()):
        chosen = chosen.split(",")
    items: list[Any] = [] if chosen is None else [chosen] if np.isscalar(chosen) else list(chosen)
    if not items:
        return []
    by_name = {name_key(name): position for position, name in enumerate(names or ())}
    by_name |= {name: position for position, name in enumerate(names or ())}
    positions = set()
    for item in items:
        text = str(item).strip()
        position = by_name.get(text, by_name.get(name_key(text)))
        # Where the names are numbers, a number that is none of them is no position either.
        may_count = text.startswith("-") or not (names and are_numbered(names))
        digits = text.removeprefix("-")
        if position is None and may_count and digits.isdecimal() and 0 < int(digits) <= count:
            position = int(text) - 1 if int(text) > 0 else count + int(text)
        if position is None:
            hint = suggestion(text, names or ())
            if are_numbered(names) or not hint.endswith("?"):
                hint = f"The features are {feature_name(names, 0)} to {feature_name(names, count - 1)}."
            raise NoSuchFeature(f'{option}={item}, but there is no feature "{item}". {hint}')
        positions.add(position)
    return sorted(positions)


def remaining_features(ignore: Any, names: Sequence[str] | None, count: int) -> tuple[Ints, list[str], str]:
    """The positions and names of the features that `ignore` leaves, and a note that says so."""
    dropped = feature_positions("ignore", ignore, names, count)
    if len(dropped) == count:
        raise InputError(f"ignore={ignore} leaves no feature. Ignore fewer.")
    left = np.delete(np.arange(count), dropped)
    note = f"Ignored features: {first_few(feature_name(names, position) for position in dropped)}."
    return left, [feature_name(names, position) for position in left.tolist()], note
