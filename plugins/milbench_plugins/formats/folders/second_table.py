"""`labels=` for any source: its bags get their labels from other tables."""

from dataclasses import replace
from typing import Any

from milbench import Dataset, InputError
from milbench_plugins.formats.folders.bag_names import BagNames
from milbench_plugins.formats.folders.bag_rows import BagRows
from milbench_plugins.formats.folders.companions import given_label_tables
from milbench_plugins.formats.folders.joining import joined
from milbench_plugins.formats.folders.labelling import LabelOptions, about_bags, read_label_tables
from milbench_plugins.formats.folders.small_tables import Column, SmallTable
from milbench_plugins.formats.folders.table_sources import table_of_frame
from milbench_plugins.formats.options import with_options
from milbench_plugins.formats.usual_names import is_id_name, is_label_name


@with_options
def join_labels(data: Dataset, options: LabelOptions) -> Dataset:
    """The bags keep their order. They keep their groups and splits too, unless the tables have others."""
    bag, group = options.bag, options.group
    folder = None if data.path is None else data.path.parent
    found = read_label_tables(given_label_tables(options.labels, folder), options.names)
    if bag is not None and "bag" not in data.options:
        found.tables[0].named("bag", bag)
    ids = data.bag_ids or _numbered(data, found.tables)
    table, notes = joined(_own_table(data, ids, found.tables, options), found.tables)
    key = table.columns[0]
    rows = BagRows(table, key.cells, ids, [c for c in table.columns if c.is_key and c.agrees_with(key)])
    if isinstance(group, str) and data.groups is not None and table.find("group", group) is None:
        options = replace(options, group=False)  # It named a column of the bags' own table.
    about = about_bags(rows, options, folder, found.split_files)
    if group is not False:
        about.setdefault("groups", data.groups)
    if options.splits is not False:
        about["splits"] = about["splits"] or data.splits
    about["notes"] = [*data.notes, *notes, *about["notes"]]
    return _with_labels(data, about)


def _numbered(data: Dataset, tables: list[SmallTable]) -> list[str]:
    """Ids for bags that have none. A table that counts from 1 would shift every label by a bag."""
    names = BagNames(map(str, range(len(data))))
    if not any(names.count_in(column.cells) == len(data) for table in tables for column in table.columns):
        raise InputError(
            f"The bags of {data.name} have no ids, so {tables[0].title} needs a column called bag with each "
            f"number from 0 to {len(data) - 1}."
        )
    return list(names.ids)


def _own_table(data: Dataset, ids: list[str], tables: list[SmallTable], options: LabelOptions) -> SmallTable:
    """What is known of the bags already, such as their patients, less what the label tables replace."""
    lines = [f'{data.name}, bag "{id_}"' for id_ in ids]
    replaced = {name for table in tables for name in table.names if not is_id_name(name)}
    known = table_of_frame(data.name, data.bag_data).columns
    replaced |= {column.name for column in known if is_label_name(column.name)} - set(options.names)
    kept = [replace(column, lines=lines) for column in known if column.name not in replaced]
    return SmallTable(data.name, [Column(str(options.bag or "bag"), ids, lines, is_key=True), *kept])


def _with_labels(data: Dataset, about: dict[str, Any]) -> Dataset:
    labelled = Dataset(data.bags, feature_names=data.feature_names, impute=data.impute, **about)
    labelled.instance_labels = data.instance_labels
    for name in ("name", "instance_ids", "kept", "copies", "family", "credit", "licence", "reader", "path"):
        setattr(labelled, name, getattr(data, name))
    return labelled
