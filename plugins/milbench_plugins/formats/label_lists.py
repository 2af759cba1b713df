"""Bags whose labels are lists in a second file, as the HJA birdsong set has them."""

from pathlib import Path
from typing import Any

import numpy as np

from milbench import Dataset, InputError
from milbench.toolkit import Floats, first_few, located
from milbench_plugins.formats import companion
from milbench_plugins.formats.folders.table_sources import read_small_table
from milbench_plugins.formats.tables.readers import read_text


def read_label_lists(
    path: Path,
    label: str | int | None = None,
    impute: str | None = None,
    ignore: Any = None,
    labelled: bool = True,
) -> Dataset:
    """NAME_features.txt, beside NAME_bag_labels.txt with a line for each bag that lists its labels.

    `label` says which is meant. NAME_class_names.txt and NAME_instance_labels.txt are read if they are there.
    """
    data: Dataset = read_text(path, bag=1, impute=impute, ignore=ignore, labelled=False)
    if not labelled:
        return data
    assert data.bag_ids is not None
    lists_file = companion(path, "bag_labels")
    bags, *classes = read_small_table(lists_file).columns
    marks_of = {column.name: column.cells for column in classes}
    chosen = _chosen_class(path, list(marks_of), label)
    labels: dict[str, int | None] = dict.fromkeys(data.bag_ids)
    for row, bag in enumerate(bags.cells):
        if bag not in labels or labels[bag] is not None:
            raise InputError(
                f'{bags.lines[row]}: bag "{bag}" is listed twice, or has no features. Correct it.'
            )
        labels[bag] = int(marks_of[chosen][row])
    marks = _instance_labels(companion(path, "instance_labels"), data, chosen)
    with located(path):
        return Dataset(
            data.bags,
            list(labels.values()),
            data.name,
            bag_ids=data.bag_ids,
            feature_names=data.feature_names,
            instance_labels=marks,
            impute=impute,
            notes=[*data.notes, f"A bag is positive if {lists_file.name} lists {chosen} for it."],
        )


def _chosen_class(path: Path, classes: list[str], label: Any) -> str:
    """A class goes by how the lists write it, by its name ("WIWR - Winter Wren") or by half of that."""
    names = dict(zip(classes, classes, strict=True))
    if (names_file := companion(path, "class_names")).is_file():
        columns = (column.cells for column in read_small_table(names_file, header=False).columns)
        names |= {key: name for key, name, *_ in zip(*columns, strict=True) if key in names}
    for key, name in names.items():
        if str(label).casefold() in map(str.casefold, (key, name, *name.split(" - "))):
            return key
    cause = f"has {len(classes)} labels" if label is None else f'has no label "{label}"'
    choices = first_few(dict.fromkeys(name.partition(" - ")[0] for name in names.values()), most=30)
    raise InputError(f"{path} {cause}. Say which is meant, as in label={classes[0]}: {choices}.")


def _instance_labels(path: Path, data: Dataset, chosen: str) -> Floats | None:
    """The file has a line for each instance, with its bag and its class. The class -1 is not known."""
    if not path.is_file():
        return None
    columns = read_small_table(path).columns
    bags, classes = columns[0].cells, np.array(columns[-1].cells)
    position = {bag: number for number, bag in enumerate(data.bag_ids or ())}
    owners = np.array([position.get(bag, -1) for bag in bags])
    order = np.argsort(owners, kind="stable")
    if not np.array_equal(owners[order], data.bags.owners):
        raise InputError(f"{path} needs a line for each instance, with its bag. Correct it, or move it away.")
    return np.where(np.isin(classes, ("-1", "")), np.nan, classes == chosen)[order]
