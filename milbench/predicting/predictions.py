"""`Predictions`: what `predict` returns, and the files that it is written to."""

import csv
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from milbench.data.files import OutputFolder, beginning, check_outputs, input_paths, replacing
from milbench.data.spreadsheet import guard, write_csv
from milbench.errors import InputError
from milbench.predicting.geojson import slide_files, write_tiles

_OWN_COLUMN = re.compile(r"bag|prediction|(key_)?instance(_id)?|[xyz]|(score|probability|attention)(_.*)?")
_HEADER_BYTES = 1 << 16


@dataclass(frozen=True)
class Predictions:
    """Higher scores are more positive. With more than two classes, each class has a `score_CLASS` column."""

    bags: pd.DataFrame
    """A row per bag: bag, prediction and, where there are any, score, probabilities and key_instance."""
    instances: pd.DataFrame | None
    """A row per instance: bag, instance (its position in the bag), score. None if the learner has none."""
    metrics: dict[str, float] = field(default_factory=dict)
    """The task's metrics, if the bags have labels."""
    tested_on: str = ""
    """Which bags those are."""
    inputs: tuple[Path, ...] = field(default=(), repr=False)
    """What was read, which is never written over."""
    slides: Any = field(default=None, repr=False)
    """Where a bag joins several slides: the number of each instance's."""

    def to_csv(
        self, path: str | Path, instances: str | Path | None = None, *, force: bool = False
    ) -> list[Path]:
        """Write the bags to `path`, and the instances beside it unless told where. Returns the files.

        Without `force`, it replaces no file but earlier predictions. What those left beside it is removed.
        """
        path = Path(path).expanduser()
        if self.instances is None and instances is not None:
            raise InputError(f"The learner does not score instances, so there is nothing for {instances}.")
        bag_file, instance_file = output_files(path, instances)
        files = [bag_file] if self.instances is None else [bag_file, instance_file]
        check_outputs(files, inputs=self.inputs, force=force, is_own=is_predictions)
        self._remove_earlier(path)
        write_csv(self.bags, bag_file)
        if self.instances is not None:
            _write_instances(self.instances, instance_file)
        return files

    @property
    def has_tiles(self) -> bool:
        return self.instances is not None and {"x", "y"} <= set(self.instances.columns)

    def to_geojson(self, folder: str | Path, size: float | None = None, *, force: bool = False) -> list[Path]:
        """Write a file of scored tiles for each slide, which QuPath imports. Returns the files.

        Coordinates are a tile's top left corner. `size` is its side: by default, the step between tiles.
        """
        if self.instances is None or not self.has_tiles:
            raise InputError("GeoJSON needs instances with coordinates, and a learner that scores instances.")
        folder, slides = Path(folder).expanduser(), slide_files(self.instances, self.slides)
        with tiles_folder(folder, self.inputs, force).writing(slides):
            write_tiles(folder, slides, size)
        return [folder / name for name in slides]

    def _remove_earlier(self, path: Path) -> None:
        _, beside = output_files(path, None)
        if (
            beside.is_file()
            and is_predictions(beside)
            and not any(map(beside.samefile, input_paths(self.inputs)))
        ):
            beside.unlink()
        tiles_folder(tiles_beside(path), self.inputs).clear()


def _write_instances(frame: pd.DataFrame, path: Path) -> None:
    """As `write_csv`, by Arrow, which is ten times as fast on the millions of rows of a slide cohort."""
    columns, needs_quotes = dict(frame.items()), False
    for name in frame.select_dtypes(exclude="number"):
        codes, distinct = pd.factorize(frame[name])
        texts = [str(guard(value)) for value in distinct]
        columns[name] = pa.array(texts, pa.large_string()).take(pa.array(codes, mask=codes < 0))
        needs_quotes |= any(re.search(r'[",\r\n]', text) for text in texts)
    # Arrow quotes all text or none, the header included.
    options = pyarrow.csv.WriteOptions(
        include_header=False, quoting_style="needed" if needs_quotes else "none"
    )
    with replacing(path) as draft, draft.open("wb") as file:
        frame.head(0).to_csv(file, index=False, lineterminator="\n")
        pyarrow.csv.write_csv(pa.table(columns), file, options)


def output_files(path: Path, instances: str | Path | None) -> list[Path]:
    files = [path, Path(instances or path.parent / f"{path.stem}-instances{path.suffix}").expanduser()]
    if files[0].resolve() == files[1].resolve():
        raise InputError(f"Bags and instances cannot both go to {path}. Give each its own file.")
    return files


def tiles_beside(path: Path) -> Path:
    return path.parent / f"{path.stem}-geojson"


def tiles_folder(folder: Path, inputs: Any, force: bool = False) -> OutputFolder:
    return OutputFolder(folder, "geojson", inputs, force)


def is_predictions(path: Path) -> bool:
    """By its header: a table of a user's may have columns called bag and instance, but it has others too."""
    lines = beginning(path, _HEADER_BYTES).decode(errors="replace").splitlines()
    header = next(csv.reader(lines[:1]), [])
    has_answers = any(name.startswith(("prediction", "score", "attention")) for name in header)
    is_ours = header[:2] in (["bag", "prediction"], ["bag", "instance"])
    return is_ours and has_answers and all(map(_OWN_COLUMN.fullmatch, header))
