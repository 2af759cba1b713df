"""Ragged batches: the instances of several bags in one tensor, with no padding."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from milbench import Bags
from milbench.toolkit import Array, Ints, Matrix, offsets_of

BATCH_INSTANCES = 8192
"""A training batch holds few enough bags to have at most this many instances on average, or else one bag."""
LARGE_BAG = 256
"""Bags are large when they average more instances than this."""
_MAX_MODE = 2


@dataclass(frozen=True)
class Batch:
    """Bag i is rows `offsets[i]:offsets[i + 1]` of `instances`."""

    instances: Tensor
    offsets: Tensor
    owners: Tensor
    """For each instance, the position of its bag."""
    side: list[Mapping[str, Array]] = field(default_factory=list)
    """For each bag, what is known of its instances beside their features, such as their coordinates."""
    log_counts: Tensor | float = 0.0
    """Where the instances are a sample, a column with the logarithm of how many each stands for."""

    @classmethod
    def of(
        cls,
        instances: Tensor,
        sizes: Ints,
        device: torch.device,
        side: list[Mapping[str, Array]] | None = None,
        log_counts: Array | None = None,
    ) -> "Batch":
        offsets, owners = offsets_of(sizes), np.repeat(np.arange(len(sizes), dtype=np.int64), sizes)
        return cls(
            instances.to(device),
            torch.from_numpy(offsets).to(device),
            torch.from_numpy(owners).to(device),
            side or [{}] * len(sizes),
            0.0 if log_counts is None else torch.from_numpy(log_counts[:, None]).to(device, torch.float32),
        )

    def sum(self, values: Tensor) -> Tensor:
        """Each bag's sum of a row per instance. Unlike `index_add`, this is repeatable on a GPU."""
        return torch.segment_reduce(values, "sum", offsets=self.offsets, unsafe=True)

    def max(self, values: Tensor) -> Tensor:
        # Not `segment_reduce`, whose gradient is wrong where values tie, as those of duplicate instances do.
        rows = torch.arange(len(values), device=values.device)
        best = torch.embedding_bag(values.detach(), rows, self.offsets[:-1], mode=_MAX_MODE)[3]
        return values.gather(0, best)

    def spread(self, values: Tensor) -> Tensor:
        """A row per bag, repeated for each of its instances."""
        return values.index_select(0, self.owners)

    def bags(self) -> tuple[Tensor, ...]:
        return torch.split_with_sizes(self.instances.to_dense(), self.offsets.diff().tolist())


def as_tensor(rows: Matrix) -> Tensor:
    if isinstance(rows, np.ndarray):
        return torch.from_numpy(rows if rows.flags.writeable else rows.copy())
    entries = rows.tocoo()
    places = torch.tensor(np.stack(entries.coords), dtype=torch.int64)
    return torch.sparse_coo_tensor(
        places, entries.data, rows.shape, is_coalesced=True, check_invariants=False
    )


def sides_of(bags: Bags) -> list[Mapping[str, Array]]:
    """`Bags.side`, cut into a mapping for each bag."""
    parts = {name: bags.split(values) for name, values in bags.side.items()}
    return [{name: values[bag] for name, values in parts.items()} for bag in range(len(bags))]


def scoring_blocks(bags: Bags, instances: int = BATCH_INSTANCES) -> Iterator[Bags]:
    """Consecutive runs of bags, each with fewer than so many instances before its last bag."""
    starts = np.unique(bags.offsets[:-1] // instances, return_index=True)[1]
    return (bags[start:stop] for start, stop in pairwise([*starts, len(bags)]))
