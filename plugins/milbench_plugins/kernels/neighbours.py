"""Each bag's nearest bags, found without comparing all pairs of instances.

A tree cuts the training instances in half, again and again, along one random direction for each level. An
instance is compared only with those in its own leaf of each tree, where its nearest are likely to be.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from milbench import Bags
from milbench.toolkit import Floats, Ints, Matrix, dense, spans, squared_distances

TREES = 4
_QUERIES_AT_ONCE = 1024


class Tree(NamedTuple):
    """Node 1 is the root, and node n has the children 2n, up to its threshold, and 2n + 1."""

    directions: Floats
    thresholds: Floats
    leaves: list[Ints]
    """The rising positions of each leaf's training instances."""

    def routed(self, rows: Matrix) -> Iterator[tuple[Ints, Ints]]:
        """Runs of (some of these rows, the training instances of their leaf)."""
        nodes = np.ones(rows.shape[0], dtype=np.int64)
        for places in np.asarray(rows @ self.directions).T:
            nodes = 2 * nodes + (places > self.thresholds[nodes])
        order = np.argsort(nodes, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(nodes[order])) + 1):
            for part in spans(0, len(group), _QUERIES_AT_ONCE):
                yield group[part], self.leaves[nodes[group[0]] - len(self.leaves)]


def grown_forest(rows: Matrix, compared: int, rng: np.random.Generator) -> list[Tree]:
    """Trees whose leaves together hold at most about `compared` instances for any one."""
    depth = max(math.ceil(math.log2(rows.shape[0] / max(compared / TREES, 2))), 0)
    return [_grown_tree(rows, depth, rng) for _ in range(TREES)]


def _grown_tree(rows: Matrix, depth: int, rng: np.random.Generator) -> Tree:
    # Directions between instances follow the data's spread. The noise parts rows that they cannot.
    ends = rng.integers(rows.shape[0], size=(2, depth))
    directions = dense(rows[ends[0]] - rows[ends[1]]).T + 1e-3 * rng.standard_normal((rows.shape[1], depth))
    leaves: list[Ints] = [np.arange(rows.shape[0])]
    thresholds = [math.nan]
    for places in np.asarray(rows @ directions).T:
        halves = []
        for leaf in leaves:
            middle = len(leaf) // 2
            ranked = leaf[np.argpartition(places[leaf], [middle - 1, middle])]
            below, above = places[ranked[middle - 1]], places[ranked[middle]]
            thresholds.append((below + above) / 2 + 1e-9)  # rounding must not part equal rows
            halves += [ranked[:middle], ranked[middle:]]
        leaves = halves
    return Tree(directions, np.array(thresholds), [np.sort(leaf) for leaf in leaves])


def nearest_bags(bags: Bags, training: Bags, forest: list[Tree], count: int) -> csr_array:
    """A row for each bag with up to `count` entries: 1 + the least squared distance found to a training bag.

    The 1 keeps a distance of 0 among the stored entries.
    """
    count = min(count, len(training))
    squares, found = np.full((len(bags), count), np.inf), np.full((len(bags), count), -1)
    farthest = np.full(len(bags), np.inf)
    if bags is training:  # Each is its own nearest bag, and is not looked for.
        squares[:, 0], found[:, 0] = 0, np.arange(len(bags))
    for tree in forest:
        for rows, leaf in tree.routed(bags.instances):
            tile = squared_distances(bags.instances[rows], training.instances[leaf])
            if bags is training:
                tile[bags.owners[rows, None] == training.owners[leaf]] = np.inf
            # Soon most instances come no nearer to any bag than those that their own bag has found.
            is_nearer = tile.min(axis=1) < farthest[bags.owners[rows]]
            if not is_nearer.any():
                continue
            owners, tile = _least_by_bag(tile[is_nearer], bags.owners[rows[is_nearer]], axis=0)
            others, tile = _least_by_bag(tile, training.owners[leaf], axis=1)
            squares[owners], found[owners] = _merged(squares[owners], found[owners], tile, others)
            farthest[owners] = squares[owners].max(axis=1)
    rows, places = np.nonzero(np.isfinite(squares))
    return csr_array((1 + squares[rows, places], (rows, found[rows, places])), (len(bags), len(training)))


def _least_by_bag(tile: Floats, owners: Ints, axis: int) -> tuple[Ints, Floats]:
    """The distinct bags among these rising owners, and the tile with one line for each."""
    is_first = np.diff(owners, prepend=-1) > 0
    least, places = tile.compress(is_first, axis), is_first.cumsum() - 1
    ranks = np.arange(len(owners)) - np.flatnonzero(is_first)[places]
    if ranks.max() > 4:
        return owners[is_first], np.minimum.reduceat(tile, np.flatnonzero(is_first), axis)
    lines, source = least.swapaxes(0, axis), tile.swapaxes(0, axis)
    for rank in range(1, ranks.max() + 1):  # On runs this short, `reduceat` is mostly overhead.
        later = np.flatnonzero(ranks == rank)
        lines[places[later]] = np.minimum(lines[places[later]], source[later])
    return owners[is_first], least


def _merged(squares: Floats, found: Ints, tile: Floats, others: Ints) -> tuple[Floats, Ints]:
    """The nearest among the bags `found` so far and the tile's `others`, each bag once."""
    places = np.minimum(others.searchsorted(found), len(others) - 1)
    rows, known = np.nonzero(others[places] == found)
    squares[rows, known] = np.minimum(squares[rows, known], tile[rows, places[rows, known]])
    tile[rows, places[rows, known]] = np.inf
    count, joined = found.shape[1], np.hstack([squares, tile])
    kept = np.argpartition(joined, count - 1, axis=1)[:, :count]
    squares = np.take_along_axis(joined, kept, axis=1)
    earlier = np.take_along_axis(found, np.minimum(kept, count - 1), axis=1)
    found = np.where(kept < count, earlier, others[np.maximum(kept - count, 0)])
    return squares, np.where(np.isfinite(squares), found, -1)


def as_lists(table: Matrix) -> tuple[Floats, Ints]:
    """Each row's squared distances, padded with infinity, and their columns. A dense table has them all."""
    if isinstance(table, np.ndarray):
        return table, np.arange(table.shape[1])
    sizes = np.diff(table.indptr)
    filled = np.arange(max(sizes.max(), 1)) < sizes[:, None]
    squares, columns = np.full(filled.shape, np.inf), np.zeros(filled.shape, dtype=np.int64)
    squares[filled], columns[filled] = table.data - 1, table.indices
    return squares, columns
