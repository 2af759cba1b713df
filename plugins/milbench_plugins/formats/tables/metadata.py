"""What a table says beside features and labels: groups, splits, coordinates, ids and other columns."""

import numpy as np
import pyarrow as pa

from milbench import InputError
from milbench.toolkit import Array, Ints, name_key
from milbench_plugins.formats.split_columns import as_positions, splits_in_column
from milbench_plugins.formats.tables.cell_types import as_bag_data, as_written
from milbench_plugins.formats.tables.grouping import Grouping
from milbench_plugins.formats.tables.numbers import MISSING, BadCell
from milbench_plugins.formats.tables.options import Options
from milbench_plugins.formats.usual_names import without_prefix


def groups_of(grouping: Grouping, labelled: bool) -> Array | None:
    """Bags that are only to be scored need no groups, so a faulty column does not stop them."""
    if (column := grouping.roles.get("group")) is None:
        return None
    table, cells = grouping.table, grouping.columns[column]
    cells = cells.merged([name_key(value) for value in cells.values])
    missing = [value for value in cells.values if str(value).casefold() in MISSING]
    if not labelled and (missing or grouping.stray_row(cells) is not None):
        return None
    way_out = f"pass ignore={table.handle(column)}."
    if missing:
        problem = f"the group is missing. Every row needs one: fill it in, or {way_out}"
        raise table.error(cells.first_row(missing[0]), column, problem)
    return grouping.per_bag(cells, column, "is in the group", f"If these are not groups of bags, {way_out}")


def splits_in(grouping: Grouping, column: int, options: Options) -> list[tuple[tuple[Ints, Ints], str]]:
    """The (train, test) pairs that a column gives, each with a note. It may give none."""
    table, cells = grouping.table, grouping.columns[column]
    cells = cells.merged([name_key(value) for value in cells.values])
    is_named = not isinstance(options.splits, bool | None)
    if len(cells.values) == 1 and not is_named:  # such as the file of one part
        return []
    rows = dict(zip(grouping.ids, grouping.first_rows.tolist(), strict=True))
    values = np.array(cells.values, object)
    splits = splits_in_column(
        table.heading.names[column],
        dict(zip(grouping.ids, values[cells.codes[grouping.first_rows]], strict=True)),
        lambda bag: table.cell(rows[bag], column),
        optional=not is_named,
    )
    if splits:
        grouping.per_bag(
            cells, column, "is in", "A split keeps bags whole: correct it, or pass splits=false."
        )
        if len(rows) < len(grouping.ids):
            raise InputError(f"{table.source}: a split needs a distinct id for each bag. Pass splits=false.")
    source = f"{table.title(column)} of {table.source}"
    return [as_positions(source, parts, grouping.ids, options.validation) for parts in splits]


def coordinates_in(grouping: Grouping, columns: list[int]) -> Array | None:
    if not columns:
        return None
    values = np.column_stack([_numbers(grouping, column) for column in columns])[grouping.order]
    are_whole = (values % 1 == 0).all() and np.abs(values).max() < 2**53
    return values.astype(np.int64) if are_whole else values


def _numbers(grouping: Grouping, column: int) -> Array:
    table, cells = grouping.table, grouping.columns[column]
    try:
        values = table.reader(pa.array(list(map(str, cells.values)), pa.string()))
    except BadCell as bad:
        raise table.error(cells.first_row(cells.values[bad.position]), column, bad.problem) from None
    if not (is_finite := np.isfinite(values)).all():
        problem = "the coordinate is missing. Fill it in, or pass coordinates=false."
        raise table.error(cells.first_row(cells.values[is_finite.argmin()]), column, problem)
    return np.asarray(values[cells.codes])


def instance_ids_of(grouping: Grouping) -> Array | None:
    if (column := grouping.roles.get("instance_id")) is None:
        return None
    cells = grouping.columns[column]
    ids = np.array(cells.values, dtype=object) if "" in cells.values else as_written(cells.values)
    return np.asarray(ids[cells.codes[grouping.order]])


def bag_data_in(grouping: Grouping, columns: list[int]) -> dict[str, Array]:
    """Those of the columns that have one value in each bag, by name."""
    found = {}
    for column in columns:
        cells = grouping.columns[column]
        if cells.values != [""] and grouping.stray_row(cells) is None:
            name = without_prefix(grouping.table.heading.names[column]) or f"column {column + 1}"
            found[name] = as_bag_data(cells.values, grouping.table.reader)[cells.codes[grouping.first_rows]]
    return found
