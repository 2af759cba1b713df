"""Decides what each column is for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from milbench import InputError
from milbench.toolkit import both_ends
from milbench_plugins.formats.split_columns import is_split_name
from milbench_plugins.formats.tables.batched import BatchTable
from milbench_plugins.formats.tables.layouts import find_layout
from milbench_plugins.formats.tables.named_columns import (
    listed_columns,
    named_column,
    names_of,
    no_such_column,
    required_columns,
)
from milbench_plugins.formats.tables.options import Options
from milbench_plugins.formats.tables.table import Table
from milbench_plugins.formats.usual_names import (
    BAG_DATA_PREFIX,
    COORDINATE_PREFIX,
    FEATURE_PREFIX,
    USUAL_NAMES,
    bare_name,
    is_label_name,
    is_slide_name,
    usual_coordinates,
    why_no_feature,
    without_prefix,
)

ROLE_WORDS = {
    "bag": "bag",
    "label": "label",
    "time": "time",
    "event": "event",
    "censored": "censoring",
    "group": "group",
    "instance_id": "instance id",
    "instance_label": "instance label",
    "positive": "positive class",
    "task": "task",
    "rank": "grade's rank",
}
IGNORED, EMPTY, AN_ID, ANOTHER_LABEL, BAG_DATA = "ignored", "empty", "an id", "another label", "bag data"


@dataclass
class Plan:
    """Every column has a role, is a feature or a coordinate, or is left out for a reason."""

    roles: dict[str, int] = field(default_factory=dict)
    features: list[int] = field(default_factory=list)
    coordinates: list[int] = field(default_factory=list)
    left_out: dict[int, str] = field(default_factory=dict)
    splits: list[int] = field(default_factory=list)
    """Those of the columns that are left out that may give splits."""
    unknown: dict[str, list[str]] = field(default_factory=dict)
    """What `ignore=` and `keep=` name that is no column. It may be a feature, such as `f3`."""
    kept: list[int] = field(default_factory=list)


def plan_columns(table: Table, options: Options) -> Plan:
    plan, names = Plan(), table.heading.names
    ignored, plan.unknown["ignore"] = listed_columns(table, "ignore", options.ignore)
    plan.kept, plan.unknown["keep"] = listed_columns(table, "keep", options.keep)
    plan.left_out = dict.fromkeys(ignored, IGNORED)
    plan.roles = _given_roles(table, options, plan)
    plan.coordinates = required_columns(table, "coordinates", options.coordinates)
    if options.labelled:
        plan.splits = required_columns(table, "splits", options.splits)
    plan.left_out |= dict.fromkeys(plan.splits, "a split")
    unclaimed = sorted(set(range(len(names))) - {*plan.left_out, *plan.coordinates})
    ids = []
    if table.heading.has_header or not isinstance(table, BatchTable):
        free = [n for n in unclaimed if n not in plan.kept and names[n] == without_prefix(names[n])]
        _find_roles_by_name(table, plan.roles, free, options)
    else:
        ids = _find_roles_by_layout(table, plan, unclaimed, options)
    for column in sorted(set(unclaimed) - set(plan.roles.values())):
        if column in plan.kept or names[column].startswith(FEATURE_PREFIX):
            plan.features.append(column)
        elif reason := AN_ID if column in ids else _why_left_out(table, column):
            plan.left_out[column] = reason
        else:
            plan.features.append(column)
    _find_further_uses(table, plan, options)
    return plan


def _why_left_out(table: Table, column: int) -> str | None:
    name, kind = table.heading.names[column], table.kind(column)
    if column in table.labels:
        return ANOTHER_LABEL
    if column in table.excluded:
        return table.excluded[column]
    if name.startswith(BAG_DATA_PREFIX):
        return BAG_DATA
    if not table.heading.has_header:
        return None if kind == "numbers" else kind
    if kind == "empty" and not is_label_name(name):
        return EMPTY
    if kind == "text":
        return why_no_feature(name, []) or kind
    return why_no_feature(name, table.first_numbers(column))


def _find_further_uses(table: Table, plan: Plan, options: Options) -> None:
    """Coordinates, splits and the ids of instances, where no option has named them."""
    names = table.heading.names
    if options.coordinates is None or options.coordinates is True:
        plan.coordinates = _usual_coordinates(table, plan)
        plan.features = sorted(set(plan.features) - set(plan.coordinates))
        plan.left_out = {n: reason for n, reason in plan.left_out.items() if n not in plan.coordinates}
    unused = [column for column, reason in sorted(plan.left_out.items()) if reason != IGNORED]
    split_columns = [column for column in unused if is_split_name(names[column])]
    if options.splits is False:
        plan.left_out |= dict.fromkeys(split_columns, IGNORED)
    elif options.labelled and not plan.splits:
        plan.splits = split_columns
    if not table.heading.has_header and "instance_id" not in plan.roles:
        for column in unused:
            if column < 3 and plan.left_out[column] in (AN_ID, "text"):
                plan.roles.setdefault("instance_id", column)


def _usual_coordinates(table: Table, plan: Plan) -> list[int]:
    names = table.heading.names
    if marked := [n for n, name in enumerate(names) if name.startswith(COORDINATE_PREFIX)]:
        return [n for n in marked if n not in plan.kept and plan.left_out.get(n) != IGNORED]
    # Elsewhere, x and y may well be features.
    is_slide = any(
        is_slide_name(names[plan.roles[role]]) for role in {"bag", "instance_id"} & set(plan.roles)
    )
    # A column that is kept is a feature, whatever it is called.
    return usual_coordinates({n: "" if n in plan.kept else names[n] for n in plan.features}, is_slide)


def _given_roles(table: Table, options: Options, plan: Plan) -> dict[str, int]:
    roles: dict[str, int] = {}
    for role, wanted in options.roles.items():
        column = named_column(table, role, wanted)
        if column is None:
            # A file that is only to be scored may lack all that the training file had, but its bags.
            if options.labelled or role == "bag":
                raise no_such_column(table, role, wanted)
        elif column in plan.left_out or column in plan.kept:
            other = "keep" if column in plan.kept else "ignore"
            raise InputError(
                f"{table.source}: {role}= and {other}= both name {table.title(column)}. Drop one."
            )
        else:
            roles[role] = column
    if "label" in roles and roles["label"] == roles.get("instance_label"):
        del roles["label"]
    return roles


def _find_roles_by_layout(table: BatchTable, plan: Plan, columns: list[int], options: Options) -> list[int]:
    """Returns the columns that are ids. What the file says of its columns is believed."""
    names, roles = table.heading.names, plan.roles
    for role, column in table.declared.items():
        is_free = column in columns and column not in plan.kept and column not in roles.values()
        if is_free and role not in roles and _is_wanted(role, roles, options):
            roles[role] = column
    if "bag" in table.declared and "bag" in roles:
        _refuse_missing_roles(table, roles, options.labelled)
        return []
    # Only pandas' index has no name where the other columns are numbered.
    layout = find_layout(table, [n for n in columns if names[n]], roles, options.labelled)
    plan.roles = layout.roles
    return [*layout.ids, *(n for n in columns if not names[n])]


def _is_wanted(role: str, roles: dict[str, int], options: Options) -> bool:
    """Whether to look for a role that no option has given to a column."""
    if role in ("group", "instance_id"):
        return getattr(options, role) is not False
    return role != "label" or "time" not in roles


def _find_roles_by_name(table: Table, roles: dict[str, int], free: Sequence[int], options: Options) -> None:
    keys = {column: bare_name(table.heading.names[column]) for column in free}
    if "label" not in roles and "time" not in roles:
        roles.update(_survival_roles(keys))
    for role in USUAL_NAMES:
        if role in roles or not _is_wanted(role, roles, options):
            continue
        untaken = {column: key for column, key in keys.items() if column not in roles.values()}
        found = _candidates(table, role, untaken)
        if not options.labelled and role == "label":
            # Its name keeps any other label out of the features.
            found = [n for n in untaken if n == {**table.customary, **table.declared}.get(role)]
        if len(found) == 1:
            roles[role] = found[0]
        elif found and (options.labelled or role == "bag"):
            raise _unclear(table, role, found)
    _refuse_missing_roles(table, roles, options.labelled)


def _survival_roles(keys: dict[int, str]) -> dict[str, int]:
    """Only in a file that states its task, as `convert` does, are time and event taken at their word."""
    columns = {key: column for column, key in keys.items()}
    if "label" in columns or "class" in columns or not {"labeltask", "time", "event"} <= set(columns):
        return {}
    return {"time": columns["time"], "event": columns["event"]}


def _candidates(table: Table, role: str, keys: dict[int, str]) -> list[int]:
    """The columns with the best claim to a role."""
    if role == "label" and len(labels := [column for column in table.labels if column in keys]) > 0:
        return labels
    if (declared := table.declared.get(role)) in keys:
        return [declared]
    *telling, vague = USUAL_NAMES[role]
    if role == "instance_id":
        return [n for n, key in keys.items() if key in vague and _why_left_out(table, n) == AN_ID][:1]
    customary = [column for column in keys if column == table.customary.get(role)]
    if role == "label" and "x" in keys.values():
        vague = frozenset()  # y is a coordinate
    tiers = [[column for column, key in keys.items() if key in names] for names in (*telling, vague)]
    return next((found for found in (*tiers[:-1], customary, tiers[-1]) if found), [])


def _unclear(table: Table, role: str, columns: list[int]) -> InputError:
    if role == "label" and table.labels:
        return InputError(
            f"{table.source} has {len(columns)} labels: {names_of(table, columns)}. "
            f"Say which is meant, as in label={table.handle(columns[0])}."
        )
    ways = " or ".join(f"{role}={table.handle(column)}" for column in columns)
    titles = " and ".join(map(table.title, columns))
    return InputError(f"{table.source}: {titles} could each be the {ROLE_WORDS[role]}. Pass {ways}.")


def _refuse_missing_roles(table: Table, roles: dict[str, int], labelled: bool) -> None:
    if "bag" not in roles:
        role, otherwise = "bag", molecules_hint(table)
    elif labelled and roles.keys().isdisjoint(("label", "time", "instance_label")):
        role = "label"
        otherwise = " For survival, pass time= with event= or censored=; for a label table, labels=FILE."
    else:
        return
    raise InputError(
        f"{table.source}: no column has a usual name for the {role}. Pass {role}=NAME. "
        f"The columns are {both_ends(table.heading.names)}.{otherwise}"
    )


def molecules_hint(table: Table) -> str:
    """A sentence to end a message with, where the table may hold molecules and no instances."""
    smiles = [name for name in table.heading.names if "smiles" in bare_name(name)]
    return f" To read it as molecules, pass smiles={smiles[0]}." if smiles else ""
