"""What every reader does with its matrix of features: check it, and choose dense or sparse."""

from collections.abc import Callable, Sequence

import numpy as np

from milbench import InputError
from milbench.toolkit import BLOCK_VALUES, Matrix

NARROW = 1000
"""Sparse data with up to this many features is made dense, which every learner takes."""
DENSE_VALUES = 1 << 24
"""... unless that takes more values than this, and is mostly zeros."""


def refuse_missing_values(
    instances: Matrix, place: Callable[[int, int], str], ignored: Sequence[int], allow_nan: bool
) -> None:
    """Stop at the first infinite or missing value outside the `ignored` columns."""
    dense = isinstance(instances, np.ndarray)
    step = max(BLOCK_VALUES // instances.shape[1] if dense else instances.shape[0], 1)
    for start in range(0, instances.shape[0], step):
        block = instances[start : start + step]
        values = block if dense else block.data
        bad = np.isinf(values) if allow_nan else ~np.isfinite(values)
        if not bad.any():
            continue
        rows, columns = np.nonzero(bad) if dense else (side[bad] for side in block.tocoo().coords)
        if (used := ~np.isin(columns, ignored)).any():
            row, column = int(rows[used][0]), int(columns[used][0])
            raise bad_value(place(start + row, column), block[row, column])


def bad_value(place: str, value: float) -> InputError:
    if np.isinf(value):
        return InputError(f"{place}: the value is infinite. Correct it.")
    return InputError(
        f"{place}: the value is missing. Fill it in, or pass impute=mean to have it filled inside each "
        "training fold."
    )


def dense_if_narrow(instances: Matrix) -> Matrix:
    if isinstance(instances, np.ndarray):
        return instances
    count, width = instances.shape
    mostly_filled = 3 * instances.nnz >= count * width
    is_small = width <= NARROW and count * width <= DENSE_VALUES
    return instances.toarray() if mostly_filled or is_small else instances
