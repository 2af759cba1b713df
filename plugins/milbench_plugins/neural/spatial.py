"""What a module is given of where a bag's instances lie: their coordinates, grid cells or neighbours."""

from collections.abc import Mapping

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from milbench import InputError
from milbench.toolkit import Array, Floats

_REACH = 1.5
"""Instances are neighbours within this many steps, so a patch has up to eight."""


def coordinates(side: Mapping[str, Array]) -> Tensor:
    """As they are in the data."""
    return torch.tensor(_coordinates(side), dtype=torch.float32)


def grid_cells(side: Mapping[str, Array]) -> Tensor:
    """Whole numbers from 0, in which neighbouring patches differ by 1."""
    return torch.tensor(np.rint(_in_steps(side)), dtype=torch.int64)


def adjacency(side: Mapping[str, Array]) -> Tensor:
    """A sparse matrix with 1 / sqrt(degree x degree) for each pair of neighbours, as torchmil's data has.

    An instance that has no neighbour is its own.
    """
    places = _in_steps(side)
    pairs = KDTree(places).query_pairs(_REACH, output_type="ndarray")
    alone = np.setdiff1d(np.arange(len(places)), pairs)
    edges = np.concatenate([pairs, pairs[:, ::-1], np.column_stack([alone, alone])]).T
    degrees = np.bincount(edges[0])
    weights = torch.tensor(1 / np.sqrt(degrees[edges[0]] * degrees[edges[1]]), dtype=torch.float32)
    size = len(places), len(places)
    return torch.sparse_coo_tensor(torch.tensor(edges), weights, size, check_invariants=False).coalesce()


def _in_steps(side: Mapping[str, Array]) -> Floats:
    """In units of the usual distance to the nearest instance. A patient's slides are laid side by side."""
    given = _coordinates(side)
    slides = side.get("slide", np.zeros(len(given)))
    places, left = np.empty(given.shape), 0.0
    for slide in np.unique(slides):
        own = given[slides == slide].astype(np.float64)
        distinct = np.unique(own, axis=0)
        step = np.median(KDTree(distinct).query(distinct, k=2)[0][:, 1]) if len(distinct) > 1 else 1
        own = (own - own.min(axis=0)) / step
        own[:, 0] += left
        places[slides == slide], left = own, np.ceil(own[:, 0].max()) + 2
    return places


def _coordinates(side: Mapping[str, Array]) -> Array:
    if "coordinates" not in side:
        raise InputError(
            "This network needs each instance's coordinates, and these bags have none. Load files that hold "
            "them, or pass coordinates= to the Dataset."
        )
    if not np.isfinite(side["coordinates"]).all():
        raise InputError(
            "This network needs each instance's coordinates, and some are missing. Fill them in, or leave "
            "those instances out."
        )
    return side["coordinates"]
