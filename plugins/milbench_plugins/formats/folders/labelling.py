"""What label tables say of each bag: its target, its group, its part in each split, and all the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from milbench.toolkit import NEGATIVE_WORDS, POSITIVE_WORDS, Array, check_value, is_unknown, label_key
from milbench_plugins.formats.folders.bag_rows import BagRows
from milbench_plugins.formats.folders.companions import given_split_files
from milbench_plugins.formats.folders.joining import stacked
from milbench_plugins.formats.folders.small_tables import Column, SmallTable
from milbench_plugins.formats.folders.split_files import SplitReader, labels_beside_lists, sets_of_part_files
from milbench_plugins.formats.folders.table_sources import read_small_table
from milbench_plugins.formats.rows import numbers_or_text, refuse_stray_text
from milbench_plugins.formats.split_columns import VALIDATION_USES, as_positions, is_split_name
from milbench_plugins.formats.tables.numbers import MISSING
from milbench_plugins.formats.targets import check_survival_options
from milbench_plugins.formats.usual_names import is_id_name


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    """The options of every reader that takes label tables."""

    labels: Any = None
    bag: str | None = None
    label: Any = None
    time: str | None = None
    event: str | None = None
    censored: str | None = None
    group: str | bool | None = None
    splits: Any = None
    validation: str = "train"

    def __post_init__(self) -> None:
        check_value("The data", "validation", self.validation, *VALIDATION_USES)
        check_survival_options(self.label, self.time, self.event, self.censored)

    @property
    def names(self) -> list[str]:
        """The columns that the user has named."""
        names = (self.bag, self.label, self.time, self.event, self.censored, self.group)
        return [name for name in names if isinstance(name, str)]


@dataclass(frozen=True)
class LabelTables:
    tables: list[SmallTable]
    """Those with the same columns are one."""
    split_files: list[Any]
    """Those that are splits as well: train.csv and test.csv, or a fold file with labels."""


def read_label_tables(sources: Sequence[Any], named: Sequence[Any]) -> LabelTables:
    tables = []
    split_files: list[Any] = [file for members in sets_of_part_files(sources) for file in members]
    for source in sources:
        table = read_small_table(source, named)
        if (by_bag := labels_beside_lists(table)) is not None:
            split_files.append(source)
        tables.append(by_bag or table)
    return LabelTables(stacked(tables), split_files)


def about_bags(
    rows: BagRows,
    options: LabelOptions,
    folder: Path | None,
    split_files: Sequence[Any] = (),
    labelled: bool = True,
    whole: SmallTable | None = None,
) -> dict[str, Any]:
    """Arguments for `Dataset`. `split_files` count where `options` names none. `whole` is `SplitReader`'s."""
    free = rows.other_columns
    if not labelled:
        return {"bag_ids": rows.ids, "bag_data": rows.bag_data(free), "notes": []}
    roles = column_roles(rows, options)
    taken = [column for role, columns in roles.items() if role != "groups" for column in columns]
    found: dict[str, Any] = {"bag_ids": rows.ids, "labels": _labels(rows, roles["labels"])}
    for status in roles.keys() & {"events", "censored"}:
        found[status] = np.array(rows.per_bag(roles[status][0], "status").with_plain_numbers().cells)
    if "groups" in roles:
        found["groups"] = _groups(rows.per_bag(roles["groups"][0], "group"), found["labels"], rows.ids)
    notes = [f'{role.capitalize()}: column "{", ".join(c.name for c in roles[role])}".' for role in roles]
    splits = []
    if options.splits is not False:
        reader = SplitReader(rows, whole)
        if options.splits is not None and options.splits is not True:
            split_files = given_split_files(options.splits, folder)
        for source, parts in reader.in_files(split_files) or reader.in_label_columns(taken):
            pair, note = as_positions(source, parts, rows.ids, options.validation)
            splits.append(pair)
            notes.append(note)
    taken_names = {column.name for column in taken}
    others = [column for column in free if column.name not in taken_names and not is_split_name(column.name)]
    return found | {"splits": splits or None, "bag_data": rows.bag_data(others), "notes": notes}


def column_roles(rows: BagRows, options: LabelOptions) -> dict[str, list[Column]]:
    """The columns for each of `Dataset`'s arguments."""
    table, roles = rows.table, {}
    if (target := options.label if options.time is None else options.time) is not None:
        names = target if isinstance(target, list | tuple) else [target]
        roles["labels"] = [table.named("label", name) for name in names]
    if options.event is not None:
        roles["events"] = [table.named("event", options.event)]
    if options.censored is not None:
        roles["censored"] = [table.named("censored", options.censored)]
    if options.group is not None and options.group is not False:
        roles["groups"] = [table.named("group", options.group)]
    free = [c for c in rows.other_columns if not any(c in columns for columns in roles.values())]
    if options.group is None and (group := table.usual("group", free)):
        roles["groups"] = [group]
        free.remove(group)
    if "labels" not in roles:
        others = [c for c in free if not (c.is_key or is_id_name(c.name) or is_split_name(c.name))]
        survival = "; for survival, time= with event= or censored="
        roles["labels"] = [table.usual("label", free) or table.only("label", others, survival)]
    return {"labels": roles["labels"]} | roles


def _labels(rows: BagRows, columns: list[Column]) -> Array:
    """As they are written. What is blank or "not known" is left for `unlabelled=` to settle."""
    per_bag = [rows.per_bag(column, "label").with_plain_numbers() for column in columns]
    if len(per_bag) > 1:
        return np.array([_marked_class(per_bag, bag) for bag in range(len(rows.ids))])
    [labels] = per_bag
    unknown = set(filter(is_unknown, set(labels.cells)))
    is_known = [cell not in unknown for cell in labels.cells]
    known = labels.taken(np.flatnonzero(is_known).tolist())
    refuse_stray_text(known.cells, "label", known.place)
    if not unknown:
        return numbers_or_text(labels.cells)
    written = np.array(labels.cells, dtype=object)
    written[is_known] = numbers_or_text(known.cells).tolist()
    return written


def _marked_class(columns: list[Column], bag: int) -> str:
    """Of one-hot columns, the name of the one that is true."""
    for column in columns:
        if label_key(column.cells[bag]) not in {"", *POSITIVE_WORDS, *NEGATIVE_WORDS}:
            raise column.error(bag, "several label columns must each hold true or false. Pass one as label=.")
    marked = [column for column in columns if label_key(column.cells[bag]) in POSITIVE_WORDS]
    if len(marked) > 1:
        raise marked[1].error(bag, f'"{marked[0].name}" is true as well. Pass one of the columns as label=.')
    return marked[0].name if marked else ""


def _groups(column: Column, labels: Array, ids: list[str]) -> list[str]:
    groups = list(column.cells)
    for bag, cell in enumerate(groups):
        if cell.casefold() in MISSING:
            if not is_unknown(labels[bag]):
                raise column.error(bag, "the group is missing. Fill it in, or pass group=false.")
            groups[bag] = ids[bag]  # The bag is refused or left out, for want of a label.
    return groups
