"""Gives a type to the cells of a column that is no feature: ids, labels and what else is known of bags."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from milbench.toolkit import Array
from milbench_plugins.formats.tables.numbers import MISSING, NumberReader

_NUMBER = re.compile(r"[+-]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
"""Neither 007 nor a long run of digits, which are names."""


def as_written(values: list[Any]) -> Array:
    """Integers where that loses nothing of the spelling. An empty cell is None."""
    if "" in values:
        written = np.full(len(values), None)
        filled = np.array([value != "" for value in values])
        written[filled] = as_written([value for value in values if value != ""])
        return written
    with suppress(ValueError, OverflowError):
        numbers = list(map(int, values))
        if list(map(str, numbers)) == values:
            return np.array(numbers, np.int64)
    return np.array(values)


def as_bag_data(values: list[Any], reader: NumberReader) -> Array:
    """Numbers or truth values where all are, and otherwise text."""
    texts = list(map(str, values))
    with suppress(ValueError):  # Nothing is computed from it, so a doubtful number may stay text.
        texts = [reader.respelt(value) if isinstance(value, str) else str(value) for value in values]
    if set(texts) <= {"True", "False"}:
        return np.array([text == "True" for text in texts])
    if not all(_NUMBER.fullmatch(text) or text.casefold() in MISSING for text in texts):
        return np.array([value if value != "" else None for value in values], dtype=object)
    if (numbers := as_written(texts)).dtype.kind == "i":
        return numbers
    return np.array([np.nan if text.casefold() in MISSING else float(text) for text in texts])
