"""The files that every run leaves in its output folder."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from milbench.data.files import OutputFolder, beginning, is_page, replacing
from milbench.data.spreadsheet import write_csv
from milbench.report.html import write_report
from milbench.results.database import FILE_NAME
from milbench.results.records import Run

PAGE, SCORES, EXPORTS = "index.html", "scores.csv", "exports"
INSTANCES, TRAINING_CURVES = "instances.parquet", "training-curves.csv"
_SCORES_HEADER = b"dataset,learner,repeat,fold,status,message,"


def check_folder(folder: Path, *, inputs: Any = (), force: bool = False, save_models: bool = False) -> None:
    """Stop before the first fold, if the run's files would replace an input or someone else's file."""
    names = [PAGE, SCORES, INSTANCES, TRAINING_CURVES] if save_models else [PAGE, SCORES]
    _report_folder(folder, inputs, force).check(names)


def write_outputs(
    run: Run, folder: Path, *, inputs: Any = (), force: bool = False, keep_exports: bool = False
) -> None:
    """Replaces what an earlier run left there. Its exports go too, so that the folder holds one run's."""
    tables = {SCORES: run.scores}
    if saves_models(run) and len(run.training_curves):
        tables[TRAINING_CURVES] = run.training_curves
    others = [PAGE, INSTANCES] if saves_models(run) and any(map(len, _instances_by_fold(run))) else [PAGE]
    with _report_folder(folder, inputs, force).writing([*tables, *others]):
        if not keep_exports:
            set_aside_unlisted_exports(folder)
            exports_folder(folder / EXPORTS, inputs=inputs).clear()
        for name, table in tables.items():
            write_csv(table, folder / name)
        if INSTANCES in others:
            _write_instances(run, folder / INSTANCES)
        write_report(run, None, folder / PAGE, force=True)  # It has been checked with the others.


def saves_models(run: Run) -> bool:
    parts = run.provenance.get("joined", [run.provenance])
    return any(part.get("settings", {}).get("save_models") for part in parts)


def _report_folder(folder: Path, inputs: Any, force: bool) -> OutputFolder:
    """A folder with a store owns its reports."""

    def is_own(path: Path) -> bool:
        return (folder / FILE_NAME).is_file() or is_page(path) or beginning(path).startswith(_SCORES_HEADER)

    return OutputFolder(folder, "report", inputs, force, is_own)


def exports_folder(folder: Path, force: bool = False, inputs: Any = ()) -> OutputFolder:
    """The folder `exports` beside a store belongs to that store."""
    owned = folder.name == EXPORTS and (folder.parent / FILE_NAME).is_file()
    return OutputFolder(folder, "exports", inputs, force, is_own=lambda _: owned)


def set_aside_unlisted_exports(folder: Path) -> None:
    """Version 0.1.0 kept no list of its exports. They cannot be told from a user's files, so all move."""
    exports = exports_folder(folder / EXPORTS)
    has_exports = all((exports.path / name).is_file() for name in ("verdict.md", "leaderboard.csv"))
    if has_exports and not exports.listing.exists():
        names = (folder / f"{EXPORTS}-earlier-{number}" for number in count(1))
        exports.path.rename(next(name for name in names if not name.exists()))


def _instances_by_fold(run: Run) -> Iterator[pd.DataFrame]:
    return filter(len, (replace(run, records=[record]).instances for record in run.records))


def _write_instances(run: Run, path: Path) -> None:
    """A fold at a time: a slide cohort has millions of rows for each learner."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    def as_table(frame: pd.DataFrame) -> Any:
        frame = frame.astype({"instance_id": str}) if "instance_id" in frame else frame
        return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()

    schemas = [as_table(frame.head(1)).schema for frame in _instances_by_fold(run)]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    with replacing(path) as draft, ParquetWriter(draft, schema) as writer:
        for table in map(as_table, _instances_by_fold(run)):  # Each gains the columns that other folds have.
            writer.write_table(pa.concat_tables([schema.empty_table(), table], promote_options="permissive"))
