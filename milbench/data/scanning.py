"""Walks over chosen features in little memory, whether the data is dense, sparse or memory-mapped."""

import mmap
from collections.abc import Iterator
from typing import Any

import numpy as np

from milbench.arrays import Floats, Ints
from milbench.data.bags import Bags

BLOCK_VALUES = 1 << 20


def release_pages(array: Any) -> None:
    """Give back what was read of a read-only memory map, so that a pass over it does not fill the memory."""
    read_only = False
    while isinstance(array, np.ndarray):
        read_only |= isinstance(array, np.memmap) and array.mode == "r"
        array = array.base
    if read_only and isinstance(array, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        array.madvise(mmap.MADV_DONTNEED)


def bag_ranges(bags: Bags, features: Ints) -> Iterator[tuple[slice, Floats, Floats]]:
    """For each run of bags, their positions and their lowest and highest values, missing ones aside."""
    if bags.is_sparse:
        bags, features = bags.with_instances(bags.instances[:, features]), np.arange(len(features))
    step, start = max(BLOCK_VALUES // bags.n_features, 1), 0
    for block in bags.runs(step):
        stop = start + len(block)
        if block.n_instances == len(block):
            rows = _dense(block.instances, features)
            yield slice(start, stop), rows, rows
        elif len(block) > 1:
            rows, starts = _dense(block.instances, features), block.offsets[:-1]
            yield slice(start, stop), np.fmin.reduceat(rows, starts), np.fmax.reduceat(rows, starts)
        else:  # One bag may be larger than the memory.
            pieces = (
                _dense(block[0][row : row + step], features) for row in range(0, block.n_instances, step)
            )
            ends = np.array([(np.fmin.reduce(piece), np.fmax.reduce(piece)) for piece in pieces])
            yield slice(start, stop), np.fmin.reduce(ends[:, :1]), np.fmax.reduce(ends[:, 1:])
        start = stop


def _dense(rows: Any, features: Ints) -> Floats:
    chosen: Floats = rows.take(features, axis=1) if isinstance(rows, np.ndarray) else rows.toarray()
    release_pages(rows)
    return chosen
