"""The options that every reader of tables takes."""

from dataclasses import dataclass
from typing import Any

from milbench.toolkit import check_value
from milbench_plugins.formats.options import CommonOptions
from milbench_plugins.formats.split_columns import VALIDATION_USES
from milbench_plugins.formats.targets import check_survival_options

Column = str | int
"""A column's name, or its number: 1 is the first and -1 the last."""


_ROLES = ("bag", "label", "time", "event", "censored", "group", "instance_id", "instance_label")


@dataclass(frozen=True, kw_only=True)
class Options(CommonOptions):
    bag: Column | None = None
    label: Column | None = None
    time: Column | None = None
    event: Column | None = None
    censored: Column | None = None
    group: Column | None = None
    instance_id: Column | None = None
    instance_label: Column | None = None
    coordinates: Any = None
    splits: Any = None
    validation: str = "train"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_value("The data", "validation", self.validation, *VALIDATION_USES)
        check_survival_options(self.label, self.time, self.event, self.censored)

    @property
    def roles(self) -> dict[str, Column]:
        """The columns that the user has given a role. `false` says that there is no such column."""
        given = {role: getattr(self, role) for role in _ROLES}
        return {role: column for role, column in given.items() if column is not None and column is not False}

    @property
    def names(self) -> list[str]:
        return [str(column) for column in self.roles.values()]
