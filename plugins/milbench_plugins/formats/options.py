"""Options that several readers share. Each set is a dataclass, whose fields become a reader's keywords."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

import numpy as np

from milbench import Dataset
from milbench.toolkit import check_value


@dataclass(frozen=True, kw_only=True)
class CommonOptions:
    """`load` would apply these to any result, but a reader that knows them can name a fault's place."""

    positive: Any = None
    unlabelled: str | None = None
    impute: str | None = None
    ignore: Any = None
    keep: Any = None
    labelled: bool = True

    def __post_init__(self) -> None:
        check_value("The data", "impute", self.impute, "mean", "median", None)
        check_value("The data", "labelled", self.labelled, True, False)
        check_value("The data", "unlabelled", self.unlabelled, "drop", "keep", None)

    @property
    def for_dataset(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("positive", "unlabelled", "impute", "ignore", "keep")}


def with_options(read: Callable[..., Dataset]) -> Callable[..., Dataset]:
    """Turns `read(source, options: SomeOptions, *, own)` into a reader with a keyword for each option."""
    source, bundle, *own = inspect.signature(read).parameters.values()
    shared = inspect.signature(bundle.annotation).parameters

    @wraps(read)
    def reader(data: Any, /, **given: Any) -> Dataset:
        options = bundle.annotation(**{key: given.pop(key) for key in shared if key in given})
        return read(data, options, **given)

    vars(reader)["__signature__"] = inspect.Signature([source, *own, *shared.values()])
    return reader


def listed_items(value: Any, names: list[str]) -> list[Any]:
    """What an option lists. Commas cut a text, unless the whole is one of the `names`."""
    if isinstance(value, str) and value not in names:
        return value.split(",")
    return [] if value is None else [value] if np.isscalar(value) else list(value)
