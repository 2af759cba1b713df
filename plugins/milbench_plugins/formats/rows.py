"""Gathers a row per instance into a data set."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from milbench import Bags, Dataset, InputError
from milbench.toolkit import (
    Array,
    Ints,
    Matrix,
    feature_positions,
    is_unknown,
    label_key,
    located,
    offsets_of,
)
from milbench_plugins.formats.instance_labels import labels_by_presence
from milbench_plugins.formats.options import CommonOptions
from milbench_plugins.formats.tables.features import (
    dense_if_narrow,
    refuse_missing_values,
)
from milbench_plugins.formats.tables.numbers import MISSING


@dataclass
class Rows:
    """Instances, with a bag id and a label for each. A bag's rows need not be adjacent."""

    instances: Matrix
    bag_ids: Array
    value_place: Callable[[int, int], str]
    """Where in the file a row's feature is."""
    labels: Array | None = None
    label_place: Callable[[int], str] = str
    """Where in the file a row's label is."""
    notes: list[str] = field(default_factory=list)
    feature_names: Sequence[str] | None = None
    labels_are_of_instances: bool = False
    of_bags: dict[str, Array] = field(default_factory=dict)
    """Further values that a bag's rows must agree on, by the keyword of `Dataset` that takes them."""
    of_instances: dict[str, Array] = field(default_factory=dict)
    """Further values for each instance, likewise."""
    bag_data: dict[str, Array] = field(default_factory=dict)
    """Those of these that have one value in each bag are kept."""


def gather(path: Path, rows: Rows, options: CommonOptions) -> Dataset:
    """The bags in order of first appearance."""
    if rows.instances.shape[0] == 0:
        raise InputError(f"{path} holds no instances.")
    with located(path):
        ignored = feature_positions("ignore", options.ignore, rows.feature_names, rows.instances.shape[1])
    refuse_missing_values(rows.instances, rows.value_place, ignored, allow_nan=options.impute is not None)
    ids, first, owners = np.unique(plain(rows.bag_ids), return_index=True, return_inverse=True)
    if (nameless := first[np.isin(ids.astype(str), ("", "nan") if ids.dtype.kind == "f" else "")]).size:
        raise InputError(f"{path}, row {nameless[0] + 1}: the bag id is missing. Fill it in.")
    by_appearance = np.argsort(first)
    ids, first, owners = ids[by_appearance], first[by_appearance], np.argsort(by_appearance)[owners]
    order = np.argsort(owners, kind="stable")
    about: dict[str, Any] = {keyword: values[order] for keyword, values in rows.of_instances.items()}
    for keyword, values in rows.of_bags.items():
        if (stray := _stray_rows(values, first[owners])).size:
            raise InputError(
                f'{path}: the rows of bag "{ids[owners[stray[0]]]}" differ in {keyword}. Correct them.'
            )
        about[keyword] = values[first]
    if rows.labels is not None:
        labels = plain(rows.labels)
        if _check_labels(rows, labels, first[owners], allow_missing=options.unlabelled is not None):
            with located(path):
                about["labels"], marks = labels_by_presence(labels, owners, options.positive)
            about["instance_labels"] = marks[order]
            rows.notes.append("The labels are those of instances: a bag is positive if one of its own is.")
        else:
            about["labels"] = labels[first]
    bag_data = {
        name: values[first]
        for name, values in rows.bag_data.items()
        if not _stray_rows(values, first[owners]).size
    }
    instances = dense_if_narrow(rows.instances)
    if (np.diff(owners) < 0).any():
        instances = instances[order]
    with located(path):
        return Dataset(
            Bags(instances, offsets_of(np.bincount(owners))),
            name=path.stem,
            bag_ids=ids.tolist(),
            bag_data=bag_data or None,
            feature_names=rows.feature_names,
            notes=rows.notes,
            **options.for_dataset,
            **about,
        )


def _stray_rows(values: Array, first_of_bag: Ints) -> Ints:
    """The rows whose value is not that of their bag's first row."""
    codes = np.unique(values, return_inverse=True)[1]
    return np.flatnonzero(codes != codes[first_of_bag])


def plain(values: Array) -> Array:
    """Whole numbers as integers, and text without padding."""
    if values.dtype.kind in "OU":
        return np.strings.strip(values.astype(str))
    whole = values.dtype.kind in "iu" or (values.dtype.kind == "f" and (np.abs(values) < 2**53).all())
    return values.astype(np.int64) if whole and (values == np.round(values)).all() else values


def numbers_or_text(cells: Sequence[str]) -> Array:
    try:
        return plain(np.array(cells, dtype=np.float64))
    except ValueError:
        return np.array(cells)


def refuse_stray_text(cells: Sequence[str], what: str, place: Callable[[int], str]) -> None:
    """One text among numbers, or a spreadsheet's error, would pass for one more class or bag."""
    counts = Counter(cells)
    texts = [cell for cell in counts if isinstance(label_key(cell), str) and not is_unknown(cell)]
    lonely = len(texts) == 1 and counts[texts[0]] == 1 and len(counts) > 2
    for text in texts:
        if lonely or re.fullmatch(r"#[A-Z/0]+[!?]", text):
            raise InputError(
                f'{place(cells.index(text))}: "{text}" is no {what} like the others. Correct it.'
            )


def _check_labels(rows: Rows, labels: Array, first_of_bag: Ints, allow_missing: bool) -> bool:
    """Refuse a missing label, and a bag with two. True where they are instance labels instead."""
    spellings, codes = np.unique(labels, return_inverse=True)
    meanings = np.array([str(label_key(spelling)) for spelling in spellings])
    missing = np.isin(meanings, list(MISSING))[codes]
    # Instance labels may be known for only some instances, and then `Dataset` names a bag that has none.
    is_partly_known = rows.labels_are_of_instances and (missing != missing[first_of_bag]).any()
    if missing.any() and not allow_missing and not is_partly_known:
        raise InputError(
            f"{rows.label_place(int(missing.argmax()))}: the label is missing. Fill it in, or pass "
            "unlabelled=drop to leave out the bags that have none."
        )
    differing = _stray_rows(np.unique(meanings, return_inverse=True)[1][codes], first_of_bag)
    if differing.size and not rows.labels_are_of_instances:
        row, earlier = differing[0], first_of_bag[differing[0]]
        raise InputError(
            f'{rows.label_place(row)}: bag "{plain(rows.bag_ids)[row]}" is labelled "{labels[row]}" here and '
            f'"{labels[earlier]}" at {rows.label_place(earlier).partition(", ")[2]}. '
            "If these are instance labels, pass instance_label=true."
        )
    return bool(differing.size)
