"""`diff`: did anything get worse between two runs?"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import pandas as pd

from milbench.errors import InputError
from milbench.parameters import check_keywords
from milbench.results.records import Place, Run
from milbench.tracking.changes import Change, Pairs, Thresholds, cost_change, score_changes
from milbench.tracking.comment import comment
from milbench.tracking.snapshot import FoldResult, Snapshot, snapshot

_CHANGE_COLUMNS = ["dataset", "learner", *(field.name for field in fields(Change))]
_LOSS_COLUMNS = [*Place._fields, "status", "message"]


@dataclass(frozen=True)
class Diff:
    changes: pd.DataFrame
    """A row per data set, learner and measure. `verdict` is worse, better, within noise or same."""
    lost: pd.DataFrame
    """A row per fold that worked, and now fails, is missing or lacks a score."""
    notes: list[str]

    @property
    def regressed(self) -> bool:
        return bool(len(self.lost) or (self.changes.verdict == "worse").any())

    def markdown(self) -> str:
        """A comment for a pull request."""
        return comment(self.changes, self.lost, self.notes)

    def __str__(self) -> str:
        return self.markdown()


def diff(old: Run | str | Path, new: Run | str | Path, *, scores_only: bool = False, **limits: float) -> Diff:
    """Pair the folds of two runs, each given as results, an output folder or a baseline file.

    The other keywords are the fields of `Thresholds`: `score`, `time`, `memory`, `min_seconds`, `min_mb` and
    `alpha`. Runs whose data or splits differ are refused.
    """
    check_keywords("diff", Thresholds, limits)
    thresholds, before, after = Thresholds(**limits), snapshot(old), snapshot(new)
    costs, notes = ([], []) if scores_only else _comparable_costs(before, after)
    return diff_of(before, after, thresholds, costs, notes)


def diff_of(
    before: Snapshot, after: Snapshot, thresholds: Thresholds, costs: list[str], notes: list[str]
) -> Diff:
    metrics, repeats = _shared_metrics(before, after), defaultdict(list)
    paired: dict[tuple[str, str], Pairs] = defaultdict(list)
    lost = []
    for place, was, now in _paired_folds(before, after):
        if was.status != "ok":
            continue
        if now is None or now.status != "ok":
            lost.append((*place, now.status, now.message) if now else (*place, "missing", ""))
            continue
        paired[place.dataset, place.learner].append((was, now))
        repeats[place.dataset, place.learner].append(place.repeat)
        if gone := [name for name in metrics if name in was.scores and name not in now.scores]:
            lost.append((*place, "no score", f"{', '.join(gone)} had a value, and now has none"))

    rows = [
        (*names, change)
        for names, pairs in paired.items()
        for change in (
            *score_changes(pairs, metrics, thresholds, repeats[names]),
            *(cost_change(pairs, cost, thresholds) for cost in costs if _is_comparable(pairs, cost)),
        )
    ]
    notes = [*notes, *_unjudged(before, after, paired)]
    return Diff(changes_frame(rows), pd.DataFrame(lost, columns=_LOSS_COLUMNS), notes)


def changes_frame(rows: Iterable[tuple[str, str, Change]]) -> pd.DataFrame:
    named = [{"dataset": dataset, "learner": learner} | vars(change) for dataset, learner, change in rows]
    return pd.DataFrame(named, columns=_CHANGE_COLUMNS)


def _is_comparable(pairs: Pairs, cost: str) -> bool:
    """Not across devices, nor for reference results, which have no costs."""
    return not _on_several_devices(pairs) and all(cost in fold.costs for pair in pairs for fold in pair)


def _on_several_devices(pairs: Pairs) -> bool:
    return len({fold.device for pair in pairs for fold in pair} - {""}) > 1


def _shared_metrics(old: Snapshot, new: Snapshot) -> dict[str, bool]:
    shared = {name: higher for name, higher in new.higher_is_better.items() if name in old.higher_is_better}
    if not shared:
        raise InputError("The runs have no metric in common. Run both with the same --metric options.")
    return shared


def _paired_folds(old: Snapshot, new: Snapshot) -> Iterator[tuple[Place, FoldResult, FoldResult | None]]:
    names = _new_data_names(old, new)
    splits = {(place.dataset, place.repeat, place.fold): now.split for place, now in new.folds.items()}
    for place, was in old.folds.items():
        dataset, learner, repeat, fold = place
        if splits.get((names[dataset], repeat, fold), was.split) != was.split:
            raise InputError(
                f"The splits of {dataset} differ between the runs, so their folds cannot be paired. "
                "Run both with the same protocol, --folds and --seed."
            )
        yield place, was, new.folds.get(Place(names[dataset], learner, repeat, fold))


def _new_data_names(old: Snapshot, new: Snapshot) -> dict[str, str]:
    """What the new run calls each data set: a file that has moved is known by its contents."""
    renamed = {digest: name for name, digest in new.digests.items() if name not in old.digests}
    for name, digest in old.digests.items():
        if new.digests.get(name, digest) != digest:
            raise InputError(
                f"The data {name} differs between the runs, so their scores cannot be compared. "
                "Run the old code again on the new data."
            )
    names = {name: name if name in new.digests else renamed.get(d, name) for name, d in old.digests.items()}
    if not new.digests.keys() & names.values():
        raise InputError(
            f"The runs' data differ: the old has {', '.join(old.digests)} and the new has "
            f"{', '.join(new.digests)}. Run both on the same data."
        )
    return names


def _comparable_costs(old: Snapshot, new: Snapshot) -> tuple[list[str], list[str]]:
    """The costs that can be judged, and a note on any that cannot."""
    if not (old.provenance and new.provenance):
        return [], ["Times and memory are not judged: a baseline file holds only scores."]
    if old.provenance["machine"] != new.provenance["machine"] or _on_several_hosts(old, new):
        return ["peak_mb"], ["Times are not judged: the runs were made on different machines."]
    if old.provenance["settings"]["threads"] != new.provenance["settings"]["threads"]:
        return [], ["Times and memory are not judged: the runs had different numbers of threads."]
    # Only on Linux does the wall clock stop while a fold waits for a core.
    steady_wall = new.provenance["machine"]["system"].startswith("Linux")
    return [*(["fit_seconds", "predict_seconds"] if steady_wall else ["cpu_seconds"]), "peak_mb"], []


def _on_several_hosts(*runs: Snapshot) -> bool:
    return len({fold.host for run in runs for fold in run.folds.values() if fold.status == "ok"}) > 1


def _unjudged(old: Snapshot, new: Snapshot, paired: dict[tuple[str, str], Pairs]) -> Iterator[str]:
    compared = {id(now) for pairs in paired.values() for _, now in pairs}
    if others := {
        p.learner: None for p, f in new.folds.items() if f.status == "ok" and id(f) not in compared
    }:
        yield f"Some folds have no earlier result to compare with: {', '.join(others)}."
    if alone := sorted(old.higher_is_better.keys() ^ new.higher_is_better.keys()):
        yield f"Only one of the runs has these metrics, which are not judged: {', '.join(alone)}."
    if failing := {p.learner: None for p, f in old.folds.items() if f.status not in ("ok", "skipped")}:
        yield f"Folds that failed in the old run are not judged: {', '.join(failing)}."
    if moved := {learner: None for (_, learner), pairs in paired.items() if _on_several_devices(pairs)}:
        yield f"Times and memory are not judged where the device differs: {', '.join(moved)}."
    if any(len(pairs) == 1 for pairs in paired.values()):
        yield "A single fold shows no noise, so there the thresholds alone decide."
