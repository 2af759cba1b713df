"""Scored instances as square tiles in GeoJSON, with their scores as the measurements that QuPath shows."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.compute import binary_join_element_wise

from milbench.arrays import Ints
from milbench.data.files import file_name, write_text
from milbench.errors import InputError
from milbench.parameters import POSITIVE, check_value

SUFFIX = ".geojson"
_TILES_MEASURED = 500


def slide_files(instances: pd.DataFrame, slides: Ints | None) -> dict[str, pd.DataFrame]:
    """Each slide's rows, by the name of its file. In a bag of several, instances have their slide's id."""
    names = instances["bag" if slides is None or "instance_id" not in instances else "instance_id"]
    files: dict[str, pd.DataFrame] = {}
    taken = set()
    for name, rows in instances.groupby(names, sort=False):
        stem = file_name(str(name))
        while stem.casefold() in taken:  # Some file systems ignore letter case.
            stem += "_"
        taken.add(stem.casefold())
        files[stem + SUFFIX] = rows[np.isfinite(rows[["x", "y"]]).all(axis=1)]  # Others have no place.
    return files


def write_tiles(folder: Path, slides: Mapping[str, pd.DataFrame], size: float | None) -> None:
    check_value("GeoJSON", "size", size, POSITIVE, None)
    steps = {name: size or _step(rows) for name, rows in slides.items()}
    known = [step for step in steps.values() if step is not None]
    if not known:
        raise InputError("No slide has two tiles in different places, so give the size of a tile.")
    for name, rows in slides.items():
        tiles = _tiles(rows, steps[name] or float(np.median(known)))
        write_text(folder / name, f'{{"type":"FeatureCollection","features":[{",".join(tiles)}]}}')


def _step(rows: pd.DataFrame) -> float | None:
    """The usual distance to the nearest tile. Each piece of tissue may have a grid of its own."""
    from scipy.spatial import KDTree

    corners = rows[["x", "y"]].drop_duplicates().to_numpy(float)
    if len(corners) < 2:
        return None
    some = corners[:: 1 + len(corners) // _TILES_MEASURED]
    distances, _ = KDTree(corners, balanced_tree=False).query(some, k=[2], p=np.inf)
    return float(np.median(distances))


def _tiles(rows: pd.DataFrame, size: float) -> list[str]:
    """Each as JSON. Arrow fills in the numbers, as a dict for each of millions of tiles takes a minute."""
    x, y = rows[["x", "y"]].to_numpy(float).T
    left, top, right, bottom = map(_as_text, (x, y, x + size, y + size))
    ring = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    measurements = rows.filter(regex="^(score|attention)")
    tiles = _joined(
        '{"type":"Feature","geometry":{"type":"Polygon","coordinates":[[',
        _joined(*(_joined("[", across, ",", down, "]") for across, down in ring), by=","),
        ']]},"properties":{"objectType":"tile","measurements":{',
        _joined(*(_joined(json.dumps(n), ":", _as_text(v)) for n, v in measurements.items()), by=","),
        "}}}",
    )
    return list(tiles.to_pylist())


def _as_text(numbers: Any) -> Any:
    return pa.array(numbers).cast(pa.string())


def _joined(*pieces: Any, by: str = "") -> Any:
    """Row by row. A piece is a column of text, or one text for all the rows."""
    return binary_join_element_wise(*pieces, by)
