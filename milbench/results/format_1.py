"""Reads a store of format 1, and turns one into today's format."""

import json
import sqlite3
from pathlib import Path
from typing import Any

import numpy as np

from milbench.data.splits import Split
from milbench.results import schema
from milbench.results.database import damaged
from milbench.results.documents import outcome_fields, pack
from milbench.results.outcome import Outcome
from milbench.results.records import COSTS, OWN_BAGS, Place
from milbench.results.stored_runs import FoldKey, RunWriter, StoredRun
from milbench.results.summary import DataSummary

_TABLES = ("runs", "datasets", "splits", "code", "folds")
# A fold names only the last run that used it. So an earlier run has those that name it, and otherwise the
# first that was written of those that a later run took over. Of the rows for one split, the last one counts.
_FOLDS_OF_RUN = """SELECT * FROM folds WHERE learner = :learner AND dataset = :digest AND run >= :run
    ORDER BY run = :run, rowid DESC"""


def migrate(db: sqlite3.Connection, path: Path) -> None:
    """Within a transaction. Its folds were fitted by other code than today's, so none can be reused."""
    numbers = [row["id"] for row in db.execute("SELECT id FROM runs ORDER BY id")]
    runs = [read_old_run(db, path, number) for number in numbers]
    for table in _TABLES:
        db.execute(f"DROP TABLE {table}")
    schema.create(db)
    written: dict[bytes, int] = {}  # A fold that several runs hold is written once.
    for run in runs:
        writer = RunWriter(db, run)
        for place, (outcome, values) in run.folds.items():
            document = pack(outcome_fields(outcome))
            if document not in written:
                written[document] = writer.add_fold(FoldKey("", "", ""), outcome, document, code=b"")
            writer.link(place, written[document], values)


def read_old_run(db: sqlite3.Connection, path: Path, number: int) -> StoredRun:
    try:
        return _run(db, number)
    except (ValueError, LookupError, TypeError) as error:  # This format has no checksums.
        raise damaged(path, f"run {number} cannot be read ({error})") from None


def _run(db: sqlite3.Connection, number: int) -> StoredRun:
    run = db.execute("SELECT * FROM runs WHERE id = ?", (number,)).fetchone()
    contents, datasets, folds = json.loads(run["contents"]), {}, {}
    for dataset, described in contents["datasets"].items():
        data = _summary(db, described["facts"])
        rows = db.execute("SELECT * FROM splits WHERE series = ? ORDER BY position", (described["splits"],))
        splits = {row["key"]: _split(row, len(data.labels)) for row in rows}
        datasets[dataset] = data, list(splits.values())
        for learner, key in contents["learners"].items():
            for row in db.execute(_FOLDS_OF_RUN, {"learner": key, "digest": data.digest, "run": number}):
                if row["split"] in splits:
                    stored = json.loads(row["metrics"])
                    values = {name: stored[name] for name in contents["metrics"] if name in stored}
                    place = Place.of(dataset, learner, splits[row["split"]])
                    folds[place] = _outcome(row), {OWN_BAGS: values}
    metrics = {name: {"higher_is_better": higher} for name, higher in contents["metrics"].items()}
    return StoredRun(contents["learners"], datasets, metrics, json.loads(run["provenance"]), folds)


def _array(blob: bytes | None, dtype: str = "<i8") -> Any:
    return None if blob is None else np.frombuffer(blob, dtype)


def _box(corners: Any) -> Any:
    return None if corners is None else tuple(np.reshape(corners, (2, -1)))


def _summary(db: sqlite3.Connection, facts: dict[str, Any]) -> DataSummary:
    row = db.execute("SELECT * FROM datasets WHERE digest = ?", (facts["digest"],)).fetchone()
    arrays = {
        "labels": _array(row["labels"]),
        "offsets": _array(row["offsets"]),
        "instance_labels": _array(row["instance_labels"], "i1"),
        "true_box": _box(facts["true_box"]),
        "shifted": None if facts["shifted"] is None else np.array(facts["shifted"]),
    }
    return DataSummary(**facts | arrays)


def _split(row: sqlite3.Row, n_bags: int) -> Split:
    return Split(row["repeat"], row["fold"], _array(row["test"]), n_bags, _array(row["train"]))


def _outcome(row: sqlite3.Row) -> Outcome:
    predictions, scores = _array(row["predictions"]), _array(row["scores"], "<f8")
    if scores is not None and len(scores) > len(predictions):
        scores = scores.reshape(len(predictions), -1)
    return Outcome(
        predictions=predictions,
        scores=scores,
        instance_scores=_array(row["instance_scores"], "<f8"),
        box=_box(_array(row["box"], "<f8")),
        chosen=json.loads(row["chosen"]),
        **{name: row[name] for name in ("status", "message", "traceback", "host")},
        **{name: row[name] for name in COSTS if row[name] is not None},
    )
