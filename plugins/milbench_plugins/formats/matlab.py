"""The layouts in which MATLAB files hold bags."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse

from milbench import Dataset, InputError
from milbench.toolkit import Array, Ints, Matrix, offsets_of
from milbench_plugins.formats.matlab_file import read_variables
from milbench_plugins.formats.matlab_labels import Fit, add_labels, add_named_vectors
from milbench_plugins.formats.matlab_variables import (
    Variables,
    as_vector,
    flatten,
    holds_bags,
    is_cell,
    is_full_matrix,
    is_matrix,
)
from milbench_plugins.formats.options import CommonOptions, with_options
from milbench_plugins.formats.rows import Rows, gather, plain
from milbench_plugins.formats.tables.limits import MAX_FEATURES, check_declared, check_width
from milbench_plugins.formats.targets import check_survival_options


@with_options
def read_matlab(
    path: Path,
    options: CommonOptions,
    *,
    features: str | None = None,
    bag: str | None = None,
    label: str | int | None = None,
    time: str | None = None,
    event: str | None = None,
    censored: str | None = None,
    group: str | bool | None = None,
    transpose: bool | None = None,
    instance_label: bool = False,
) -> Dataset:
    """MATLAB: a matrix with bag ids (Andrews), a PRTools data set, or a cell or struct array of bags.

    `features`, `bag` and `label` name the variables, where more than one would fit; in a matrix of labels,
    `label` is a number from 1. `time`, `event`, `censored` and `group` name variables too. `transpose=true`
    says that an instance is a column, where the shapes do not tell. `instance_label=true` allows a bag's rows
    to differ in their labels.
    """
    check_survival_options(label, time, event, censored)
    named = {"features": features, "bag": bag, "label": time or label}
    if options.labelled:
        named |= {"event": event, "censored": censored, "group": group}
    file = Variables(path, dict(flatten("", read_variables(path))), named)
    for name, value in file.variables.items():
        if sparse.issparse(value) and max(value.shape) > MAX_FEATURES:
            check_declared(path, f"the longer side of {name}", [max(value.shape)])
    name = file.choose("features", "the features", holds_bags, is_full_matrix, is_matrix)
    if name.removesuffix("data") + "nlab" in file.variables:
        rows, fit = _prtools(file, name.removesuffix("data"), options.labelled)
    elif holds_bags(file.variables[name]):
        rows, fit = _cell_of_bags(file, name, transpose)
    else:
        rows, fit = _matrix_with_ids(file, name, transpose)
    add_named_vectors(rows, file, fit)
    if options.labelled and rows.labels is None:
        add_labels(rows, file, fit)
    rows.labels_are_of_instances |= instance_label
    return gather(path, rows, options)


def _as_rows(path: Path, name: str, matrix: Matrix) -> Matrix:
    check_width(f"{path}, {name}", matrix.shape[1])
    return sparse.csr_array(matrix) if sparse.issparse(matrix) else matrix


def _cell_place(path: Path, name: str, transposed: bool = False) -> Callable[[int, int], str]:
    def place(row: int, column: int) -> str:
        row, column = (column, row) if transposed else (row, column)
        return f"{path}, {name}, row {row + 1}, column {column + 1}"

    return place


def _matrix_with_ids(file: Variables, name: str, transpose: bool | None) -> tuple[Rows, Fit]:
    matrix = file.variables[name]
    lengths = set(matrix.shape) if transpose is None else {matrix.shape[transpose]}
    ids_name, ids = file.vector("bag", f"the bag ids of {name}", lengths, (name,))
    transpose = len(ids) != matrix.shape[0] if transpose is None else transpose
    if (nameless := np.isin(plain(ids).astype(str), ("", "nan"))).any():
        raise InputError(
            f"{file.path}, {ids_name}({nameless.argmax() + 1}): the bag id is missing. Fill it in."
        )
    notes = [f"Features: {name}, a {'column' if transpose else 'row'} per instance.", f"Bags: {ids_name}."]
    instances = _as_rows(file.path, name, matrix.T if transpose else matrix)
    rows = Rows(instances, ids, _cell_place(file.path, name, transpose), notes=notes)
    return rows, _fit_for_ids(file.path, ids, (name, ids_name))


def _fit_for_ids(path: Path, ids: Array, taken: tuple[str, ...]) -> Fit:
    """A variable may have a value for each instance, or for each bag."""
    distinct, first, owners = np.unique(ids, return_index=True, return_inverse=True)
    numbered = distinct.dtype.kind != "U" and np.array_equal(distinct, np.arange(len(distinct)) + 1)

    def entries(name: str, length: int) -> Ints:
        if length == len(ids):
            return np.arange(length)
        if not numbered and (np.diff(first) < 0).any():
            raise InputError(
                f"{path}: {name} has a value per bag, which may follow the order of the bag ids or that of "
                "the rows. Number the bags from 1, or save a value per instance."
            )
        return owners

    return Fit({len(ids), len(distinct)}, taken, entries)


def _cell_of_bags(file: Variables, name: str, transpose: bool | None) -> tuple[Rows, Fit]:
    bags = list(file.variables[name].flat)
    for number, bag in enumerate(bags, 1):
        if bag.ndim != 2 or 0 in bag.shape:
            raise InputError(
                f"{file.path}, {name}{{{number}}}: a bag is a matrix with at least one instance, and this "
                f"one is {' × '.join(map(str, bag.shape))}. Correct it, or remove it and its label."
            )
    shapes = np.array([bag.shape for bag in bags])
    if transpose is None:  # The features lie along the side on which the bags agree.
        agreeing = [np.unique(side, return_counts=True)[1].max() for side in shapes.T]
        transpose = bool(agreeing[0] > agreeing[1])
    sizes, widths = shapes.T[::-1] if transpose else shapes.T
    if (widths != widths[0]).any():
        odd = np.argmax(widths != widths[0])
        raise InputError(
            f"{file.path}, {name}{{{odd + 1}}}: this bag has {widths[odd]} features and the first has "
            f"{widths[0]}. Every bag needs the same features."
        )
    check_declared(file.path, f"a feature of {name}", [int(sizes.sum())])
    owners, starts = np.repeat(np.arange(len(bags)), sizes), offsets_of(sizes)
    notes = [f"Bags: {name}, a {'column' if transpose else 'row'} per instance."]
    if len(np.unique(shapes, axis=0)) == 1 and not transpose:
        notes.append("All bags have one shape. If an instance is a column, pass transpose=true.")
    ids_name, ids = _bag_names(file, name, len(bags))
    parts = [bag.T if transpose else bag for bag in bags]
    stacked = sparse.vstack(parts) if any(map(sparse.issparse, parts)) else np.vstack(parts)

    def place(row: int, column: int) -> str:
        bag = owners[row]
        return _cell_place(file.path, f"{name}{{{bag + 1}}}", transpose)(row - starts[bag], column)

    rows = Rows(_as_rows(file.path, name, stacked), ids[owners], place, notes=notes)
    return rows, Fit({len(bags)}, (name, ids_name), lambda name, length: owners)


def _bag_names(file: Variables, name: str, count: int) -> tuple[str, Array]:
    """The variable that tells the bags of a cell apart, if there is one; else their numbers."""
    if file.named["bag"] is not None:
        other, ids = file.vector("bag", "the bag ids", {count}, (name,))
        if len(np.unique(ids)) < count:
            raise InputError(f"{file.path}: {other} gives two bags one id. Make the ids distinct.")
        return other, ids
    for other, value in file.variables.items():
        ids = as_vector(value, {count})
        if (
            ids.dtype.kind == "U"
            and len(np.unique(plain(ids))) == count > 2
            and other not in file.named.values()
        ):
            return other, ids
    return "", np.arange(count) + 1


def _prtools(file: Variables, prefix: str, labelled: bool) -> tuple[Rows, Fit]:
    """`nlab` numbers each instance's label in `lablist`, and the MIL toolbox keeps its bag in `ident`."""
    path, name, matrix = file.path, f"{prefix}data", file.variables[f"{prefix}data"]
    count, width = matrix.shape
    ids = as_vector(file.variables.get(file.named["bag"] or f"{prefix}ident.milbag"), {count})
    if len(ids) != count:
        raise InputError(
            f"{path}: the PRTools data set has no bag ids in ident.milbag. Make it with the MIL toolbox's "
            "genmil, or pass bag= to name the variable that has them."
        )
    names = as_vector(file.variables.get(f"{prefix}featlab"), {width})
    rows = Rows(
        _as_rows(path, name, matrix),
        ids,
        _cell_place(path, name),
        notes=[f"A PRTools data set. Features: {name}. Bags: {prefix}ident.milbag."],
        feature_names=plain(names).tolist() if names.dtype.kind == "U" else None,
    )
    if labelled and file.named["label"] in (None, f"{prefix}nlab"):
        rows.labels, rows.labels_are_of_instances = _prtools_labels(file, prefix, count), True
        rows.label_place = lambda row: f"{path}, {prefix}nlab({row + 1})"
        rows.notes.append(f"Labels: {prefix}nlab.")
    return rows, _fit_for_ids(path, ids, (name,))


def _prtools_labels(file: Variables, prefix: str, count: int) -> Array:
    try:
        names, current = file.variables[f"{prefix}lablist"], 0
        if is_cell(names) and names.shape[1] == 4:  # Several labellings; the last row says which is in use.
            current = int(names[-1, 1].item()) - 1
            names = names[current, 0]
        numbers = file.variables[f"{prefix}nlab"].reshape(count, -1)[:, current].astype(int)
        names = plain(as_vector(names, {max(names.shape)}))
        labels: Array = names[numbers - 1]
    except (AttributeError, KeyError, IndexError, ValueError):
        raise InputError(
            f"{file.path}: {prefix}nlab does not match {prefix}lablist. Save the data set again."
        ) from None
    return np.where(numbers > 0, labels.astype(str), "") if (numbers <= 0).any() else labels
