"""Hands the training bags to a network, scaled and in batches."""

from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest

import numpy as np
import torch
from torch import Tensor

from milbench import Bags
from milbench.toolkit import Array, Ints, Matrix, free_memory
from milbench_plugins.neural.batches import Batch, as_tensor, sides_of

KEPT_BYTES = 1 << 30
"""Scaled bags are kept up to this size, or an eighth of the free memory. The rest are scaled at each use."""


class Feed:
    def __init__(
        self, bags: Bags, scaled: Callable[[Matrix], Matrix], dtype: torch.dtype, device: torch.device
    ) -> None:
        if bags.is_sparse:
            bags, scaled = bags.with_instances(scaled(bags.instances)), lambda rows: rows
        self.bags, self.scaled, self.dtype, self.device = bags, scaled, dtype, device
        self._sides = sides_of(bags)
        self._kept: dict[int, Tensor] = {}
        self._room = min(KEPT_BYTES, free_memory() / 8)

    def batch(
        self,
        positions: Ints,
        chosen: Sequence[Ints] | None = None,
        log_counts: Array | None = None,
        writable: bool = False,
    ) -> Batch:
        """These bags or, with `chosen`, only those rows of each. A `writable` batch is never a kept bag."""
        choices = list(zip_longest(positions.tolist(), chosen or ()))
        sizes = self.bags.sizes[positions] if chosen is None else np.array([len(rows) for rows in chosen])
        if self.bags.is_sparse:
            instances = self._sparse(positions, chosen)
        else:
            parts = [self._dense(bag, rows) for bag, rows in choices]
            instances = parts[0] if len(parts) == 1 and not writable else torch.cat(parts)
        return Batch.of(
            instances, sizes, self.device, [self._side(*choice) for choice in choices], log_counts
        )

    def _dense(self, bag: int, rows: Ints | None) -> Tensor:
        if bag not in self._kept:
            size = self.bags.sizes[bag] * self.bags.n_features * self.dtype.itemsize
            if size > self._room:
                return self._converted(self.bags[bag] if rows is None else self.bags[bag][rows])
            self._kept[bag] = self._converted(self.bags[bag])
            self._room -= size
        return self._kept[bag] if rows is None else self._kept[bag].index_select(0, torch.from_numpy(rows))

    def _converted(self, rows: Matrix) -> Tensor:
        return as_tensor(self.scaled(rows)).to(self.dtype)

    def _sparse(self, positions: Ints, chosen: Sequence[Ints] | None) -> Tensor:
        if chosen is None:
            return as_tensor(self.bags[positions].instances)
        starts = self.bags.offsets[positions]
        return as_tensor(self.bags.instances[np.concatenate(list(map(np.add, starts, chosen)))])

    def _side(self, bag: int, rows: Ints | None) -> Mapping[str, Array]:
        side = self._sides[bag]
        return side if rows is None else {name: values[rows] for name, values in side.items()}
