"""Finds the columns that an option names."""

from collections.abc import Sequence
from typing import Any

from milbench import InputError
from milbench.toolkit import both_ends, first_few, suggestion
from milbench_plugins.formats.options import listed_items
from milbench_plugins.formats.tables.table import Table
from milbench_plugins.formats.usual_names import bare_name, without_prefix


def named_column(table: Table, option: str, wanted: Any) -> int | None:
    """By its exact name, its name in any case and spacing, or its number. Labels count among themselves."""
    names, text = table.heading.names, str(wanted).strip()
    bare = [without_prefix(name) for name in names]
    found = [n for n, name in enumerate(names) if name == text]
    found = found or [n for n, name in enumerate(bare) if name.casefold() == text.casefold()]
    counts_labels = option == "label" and len(table.labels) > 1
    if not found and counts_labels and text.isdecimal() and 0 < int(text) <= len(table.labels):
        return table.labels[int(text) - 1]
    if not found and text.removeprefix("-").isdecimal():
        if not 0 < abs(number := int(text)) <= len(names):
            raise InputError(
                f"{table.source}: {option}={wanted}, but the columns are numbered from 1 to {len(names)}."
            )
        return number - 1 if number > 0 else len(names) + number
    found = found or [n for n, name in enumerate(bare) if bare_name(name) == bare_name(text) != ""]
    if len(found) > 1:
        numbers = " or ".join(f"{option}={column + 1}" for column in found)
        raise InputError(f'{table.source} has {len(found)} columns called "{text}". Pass {numbers}.')
    return found[0] if found else None


def listed_columns(table: Table, option: str, wanted: Any) -> tuple[list[int], list[str]]:
    """The columns that an option lists, and what else it lists."""
    columns, unknown = [], []
    for item in listed_items(wanted, table.heading.names):
        if (column := named_column(table, option, item)) is not None:
            columns.append(column)
        elif str(item) in table.vectors:
            columns += table.vectors[str(item)]
        else:
            unknown.append(str(item).strip())
    return columns, unknown


def required_columns(table: Table, option: str, wanted: Any) -> list[int]:
    """The columns of an option that may also be true or false."""
    columns, unknown = listed_columns(table, option, None if isinstance(wanted, bool) else wanted)
    if unknown:
        raise no_such_column(table, option, unknown[0])
    return columns


def no_such_column(table: Table, option: str, wanted: Any) -> InputError:
    hint = suggestion(str(wanted), table.heading.names)
    if not table.heading.has_header:
        hint = "No header was found: give the column's number, or pass header=true."
    elif option == "label" and table.labels and not hint.endswith("?"):
        hint = f"The labels are {names_of(table, table.labels)}."
    elif not hint.endswith("?"):
        hint = f"The columns are {both_ends(table.heading.names)}."
    return InputError(f'{table.source}: {option}={wanted}, but there is no column "{wanted}". {hint}')


def names_of(table: Table, columns: Sequence[int]) -> str:
    return first_few((table.heading.names[column] for column in columns), most=30)
