"""The data's own splits, from a column that gives each bag's part or fold."""

import re
from collections.abc import Callable, Mapping

import numpy as np

from milbench import InputError
from milbench.toolkit import Ints, label_key
from milbench_plugins.formats.tables.numbers import MISSING
from milbench_plugins.formats.usual_names import bare_name

PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
VALIDATION_USES = ("train", "test", "unused")
_SPLIT_NAME = re.compile(r"split|set|subset|partition|(k|cv)?fold|(split|fold)\d+")

Parts = dict[str, str]
"""For each bag of one split: "train", "val" or "test"."""


def is_split_name(name: str) -> bool:
    return _SPLIT_NAME.fullmatch(bare_name(name)) is not None


def splits_in_column(
    name: str, cells: Mapping[str, object], place: Callable[[str], str], optional: bool = False
) -> list[Parts]:
    """One split from train, val and test, or a split for each fold. A blank or NA leaves its bag unused.

    `cells` and `place` go by bag id. Where the column is `optional`, other values are folds only if its name
    says so: "set" and "subset" may mean something else.
    """
    texts = {bag: str(cell) for bag, cell in cells.items()}
    distinct = [
        text for text in dict.fromkeys(texts.values()) if text != "None" and text.casefold() not in MISSING
    ]
    if any(bare_name(text) in PARTS for text in distinct):
        part_of = {text: PARTS.get(bare_name(text), "") for text in distinct}
        for bag, text in texts.items():
            if part_of.get(text) == "":
                raise InputError(f'{place(bag)}: "{text}" is none of train, val and test. Correct it.')
        return [{bag: part_of[text] for bag, text in texts.items() if text in part_of}]
    if optional and "fold" not in bare_name(name):
        return []
    fold_of = {text: str(label_key(text)) for text in distinct}
    folds = {bag: fold_of[text] for bag, text in texts.items() if text in fold_of}
    return [
        {bag: "test" if fold == tested else "train" for bag, fold in folds.items()}
        for tested in sorted(set(fold_of.values()), key=natural_order)
    ]


def natural_order(name: object) -> list[tuple[str, int]]:
    """Sorts splits_2 before splits_10."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", str(name))]


def as_positions(source: str, parts: Parts, ids: list[str], validation: str) -> tuple[tuple[Ints, Ints], str]:
    """The (train, test) pair, and a note on it. With no test bags, the validation bags are tested."""
    named = np.array([parts.get(bag, "") for bag in ids])
    fate = validation if "test" in named else "test"
    sides = np.where(named == "val", fate, named)
    train, test = np.flatnonzero(sides == "train"), np.flatnonzero(sides == "test")
    if "train" not in named or not len(test):
        raise InputError(
            f"{source}: a split needs bags to train on and bags to test. Correct it, or pass splits=false."
        )
    note = f"Split from {source}: {len(train):,} bags to train on, {len(test):,} to test"
    if unused := len(ids) - len(train) - len(test):
        note += f", {unused:,} unused"
    if validated := np.count_nonzero(named == "val"):
        note += f"; the {validated:,} validation bags count as {fate}"
    return (train, test), f"{note}."
