"""What a run asks of its workers, as plain data that can be sent to another process or machine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from milbench.data.splits import Split
from milbench.execution.fold import FoldData
from milbench.execution.packing import Packed
from milbench.results.outcome import Outcome
from milbench.results.records import Place


@dataclass(frozen=True, slots=True)
class Job:
    """One learner on one split of one data set."""

    learner: str
    dataset: str
    split: Split
    seed: int

    @property
    def place(self) -> Place:
        return Place.of(self.dataset, self.learner, self.split)


@dataclass(frozen=True)
class Conditions:
    """What holds for every fold of a run."""

    threads: int
    timeout: float | None
    memory: float | None
    plugin_files: tuple[Path, ...]
    import_folders: tuple[str, ...] = ()


@dataclass(frozen=True)
class Work:
    """All that jobs refer to by name."""

    learners: Mapping[str, Packed]
    data: Mapping[str, FoldData]
    conditions: Conditions


Finish = Callable[[Job, Outcome], None]
"""Called as each fold ends, never twice at once."""
