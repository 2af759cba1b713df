"""What a text file with no header says of its columns: in comments above them, or in a C4.5 .names file."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from milbench import InputError
from milbench_plugins.formats.text_files import lines_of
from milbench_plugins.formats.usual_names import USUAL_NAMES, bare_name, is_bag_name, is_id_name

_COMMENT = re.compile(r"\s*[%#]\W*col(?:umn)?\s*(\d+)\s*[:=]\s*(.+)", re.IGNORECASE)
_NAMES_ENTRY = re.compile(r"([^:]+):\s*(.+?)\.?")
_MOST_LEVELS = 20
"""A C4.5 attribute that lists more values than this names things."""


@dataclass
class Description:
    roles: dict[str, int] = field(default_factory=dict)
    excluded: dict[int, str] = field(default_factory=dict)


def describes_a_column(line: str) -> bool:
    return _COMMENT.fullmatch(line) is not None


def description_of(path: Path, title: list[str], width: int, encoding: str | None) -> Description:
    """`title` holds the lines above the table's first row."""
    description = _in_comments(title, width)
    return description if description.roles else _in_names_file(path.with_suffix(".names"), width, encoding)


def _in_comments(title: list[str], width: int) -> Description:
    """Lines such as "% Column3: Instance ID", or one that stands for a header: "bag_id, [features]"."""
    if title and (short := re.fullmatch(r"([^[]+)\[.*\]\s*", title[-1])) and is_bag_name(short[1]):
        return Description({"bag": 0})
    description = Description()
    for comment in filter(None, map(_COMMENT.fullmatch, title)):
        column, name = int(comment[1]) - 1, bare_name(comment[2].partition("(")[0])
        roles = (role for role, tiers in USUAL_NAMES.items() if any(name in names for names in tiers))
        role = next(roles, None)
        if role is not None and 0 <= column < width:
            description.roles.setdefault(role, column)
    return description


def _in_names_file(path: Path, width: int, encoding: str | None) -> Description:
    """The classes come first and then a line for each other column. Many such files hold prose instead."""
    try:
        lines = [line.partition("|")[0].strip() for line in lines_of(path, encoding)]
    except InputError:
        return Description()
    _, *attributes = [line for line in lines if line] or [""]
    entries = list(filter(None, map(_NAMES_ENTRY.fullmatch, attributes)))
    if not len(entries) == len(attributes) == width - 1:
        return Description()
    description = Description({"label": width - 1})
    for column, (name, values) in enumerate(entry.groups() for entry in entries):
        if values == "ignore":
            description.excluded[column] = "ignored"
        elif is_id_name(name) or values.count(",") >= _MOST_LEVELS:
            is_instance = any(bare_name(name) in names for names in USUAL_NAMES["instance_id"])
            role = "instance_id" if is_instance or "bag" in description.roles else "bag"
            description.roles.setdefault(role, column)
            description.excluded[column] = "an id"
    return description
