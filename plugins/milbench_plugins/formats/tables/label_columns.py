"""A table's labels, survival times and instance labels, each checked with its place."""

from typing import Any

import numpy as np

from milbench.toolkit import Array, label_key, located
from milbench_plugins.formats.instance_labels import instance_marks, labels_by_presence
from milbench_plugins.formats.tables.cell_types import as_written
from milbench_plugins.formats.tables.coded import Coded
from milbench_plugins.formats.tables.grouping import Grouping
from milbench_plugins.formats.tables.numbers import MISSING
from milbench_plugins.formats.tables.options import Options
from milbench_plugins.formats.tables.roles import ROLE_WORDS

MOST_SPELLINGS = 100
"""More distinct numbers than this, with fractions, are handed on as numbers and not as they are spelt."""
_KEYWORDS = {"label": "labels", "time": "labels", "event": "events", "censored": "censored"}
"""For each role that is part of a bag's target, the keyword of `Dataset` that takes it."""


def labelling(grouping: Grouping, options: Options) -> dict[str, Any]:
    """The labels as they are written, and what they mean, as arguments for `Dataset`."""
    found: dict[str, Any] = {"positive": options.positive, "unlabelled": options.unlabelled}
    for role, keyword in _KEYWORDS.items():
        if role in grouping.roles:
            found[keyword] = _target(grouping, role, allow_missing=options.unlabelled is not None)
    if options.positive is None and "labels" in found:
        found |= _stated_meaning(grouping, found["labels"])
    if (column := grouping.roles.get("instance_label")) is not None:
        cells = grouping.columns[column]
        written = as_written(cells.values)
        with located(f"{grouping.table.source}, {grouping.table.title(column)}"):
            if "labels" in found:
                marks = instance_marks(written, found["labels"], found["positive"])[cells.codes]
            else:
                found["labels"], marks = labels_by_presence(
                    written[cells.codes], grouping.owners, found["positive"]
                )
        found["instance_labels"] = marks[grouping.order]
    return found


def _target(grouping: Grouping, role: str, allow_missing: bool) -> Array:
    table, column = grouping.table, grouping.roles[role]
    cells = grouping.with_plain_numbers(column)
    missing = [value for value in cells.values if str(value).casefold() in MISSING]
    if missing and not allow_missing:
        problem = (
            f"the {ROLE_WORDS[role]} is missing. Fill it in on every row of the bag, or pass unlabelled=drop "
            "to leave out the bags that have none."
        )
        raise table.error(cells.first_row(missing[0]), column, problem)
    keys = [label_key(value) for value in cells.values]
    are_numbers = all(isinstance(key, float) for key in keys)
    if len(keys) > MOST_SPELLINGS and are_numbers and any(float(key) % 1 > 0 for key in keys):
        cells = Coded(cells.codes, keys)
    cells = cells.merged(keys)
    if role != "label":
        return grouping.per_bag(cells, column, f"has the {ROLE_WORDS[role]}", "A bag has one: correct it.")
    way_out = f"If these are instance labels, pass instance_label={table.handle(column)}."
    return grouping.per_bag(cells, column, "is labelled", way_out)


def _stated_meaning(grouping: Grouping, labels: Array) -> dict[str, Any]:
    """What `convert` wrote beside labels that do not say what they mean."""
    roles, columns = grouping.roles, grouping.columns
    meaning = {role: columns[roles[role]][0] for role in ("positive", "task") if role in roles}
    if "rank" in roles:
        ranks = grouping.per_bag(columns[roles["rank"]], roles["rank"], "has the rank", "Correct it.")
        if ranks.dtype.kind != "i":
            raise grouping.table.error(0, roles["rank"], "each grade's rank must be a whole number.")
        meaning["order"] = labels[np.unique(ranks, return_index=True)[1]].tolist()
    return meaning
