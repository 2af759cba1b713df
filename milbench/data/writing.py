"""`convert`: a data set as CSV, relational ARFF or NPZ, each of which `load` reads back as it was."""

import json
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from milbench.data.dataset import Dataset
from milbench.data.files import refuse_overwriting, replacing
from milbench.data.loading import load
from milbench.data.writing_arff import write_arff
from milbench.data.writing_text import write_table
from milbench.errors import InputError


def write_npz(data: Dataset, path: Path) -> None:
    rows = data.bags.instances
    splits = [[np.asarray(side).tolist() for side in split] for split in data.splits or ()]
    about = {"impute": data.impute, "credit": data.credit, "licence": data.licence, "splits": splits}
    arrays: dict[str, Any] = {
        "instances": rows.data if data.bags.is_sparse else rows,
        "offsets": data.bags.offsets,
        "about": json.dumps(about),
        **{name: getattr(data, name) for name in ("groups", "instance_labels", "bag_ids", "feature_names")},
    }
    if data.bags.is_sparse:
        arrays |= {"indices": rows.indices, "indptr": rows.indptr, "shape": rows.shape}
    if data.is_labelled:
        arrays |= {"labels": data.labels, "classes": np.array(data.classes.tolist())}
    with path.open("wb") as file:
        np.savez(file, **{name: array for name, array in arrays.items() if array is not None})


WRITERS = {".csv": write_table, ".arff": write_arff, ".npz": write_npz}


def convert(source: Any, path: str | os.PathLike[str], /, **options: Any) -> Dataset:
    """Write anything that `load(source, **options)` reads to a .csv, .arff or .npz file, and return it.

    Values, bag ids, feature names, classes and which is positive, groups and instance labels are all kept.
    """
    target = Path(path).expanduser()
    write = WRITERS.get(target.suffix.lower())
    if write is None:
        raise InputError(f"{target}: the suffix chooses the format. End the name in {', '.join(WRITERS)}.")
    inputs = (given for given in (source, *options.values()) if isinstance(given, str | os.PathLike))
    refuse_overwriting([target], *inputs, tables=True)
    data = load(source, **options)
    if data.splits and write is not write_npz:
        warnings.warn(
            f"{target} has no place for the data's own splits. An .npz file keeps them.", stacklevel=2
        )
    with replacing(target) as draft:
        write(data, draft)
    return data
