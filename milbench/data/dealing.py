"""Deals groups and single bags into parts, so that each part gets its share of every class."""

import numpy as np

from milbench.arrays import Array, Ints


def deal(table: Ints, shares: Array, rng: np.random.Generator) -> Ints:
    """The part for each unit, such that each part gets close to its share of every class."""
    order = rng.permutation(len(table))
    sizes = table.sum(axis=1)
    parts = np.empty(len(table), dtype=np.int64)
    totals = table.sum(axis=0)
    targets = np.outer(shares / shares.sum(), totals)
    held = np.zeros_like(targets)
    large = order[sizes[order] > 1]
    # Groups go one by one, the largest first, each to the part that is least full in its classes. Sizes
    # are jittered, or the groups would fall the same way in every repeat.
    for unit in large[np.argsort(-sizes[large] * rng.uniform(0.5, 1.5, len(large)))]:
        parts[unit] = part = np.argmin((held / targets) @ (table[unit] / totals) + 1e-6 * held.sum(axis=1))
        held[part] += table[unit]
    singles = order[sizes[order] == 1]
    single_labels = table[singles].argmax(axis=1)
    for label in range(table.shape[1]):
        members = singles[single_labels == label]
        owed = (targets - held)[:, :label].sum(axis=1)
        room = _apportion(len(members), targets[:, label], held[:, label], owed)
        parts[members] = np.repeat(np.arange(len(shares)), room)
        held[:, label] += room
    return parts


def _apportion(count: int, targets: Array, held: Array, owed: Array) -> Ints:
    """Share `count` bags of a class out: first to parts with none, then to those furthest short."""
    room = np.zeros(len(targets), dtype=np.int64)
    room[np.flatnonzero(held == 0)[:count]] = 1
    short = np.maximum(targets - held - room, 0)
    if left := count - room.sum():
        room += (short * min(1, left / short.sum())).astype(np.int64)
        # Of the parts that are short by a fraction, those that earlier classes left short go first.
        fraction = targets - held - room
        first_served = np.argsort(-np.where(fraction > 1e-9, fraction + owed, -np.inf), kind="stable")
        room[first_served[: count - room.sum()]] += 1
    return room
