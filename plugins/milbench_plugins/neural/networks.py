"""The networks. All embed instances in the same way, and they differ in how a bag pools them."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from milbench.toolkit import Ints
from milbench_plugins.neural.batches import LARGE_BAG, Batch
from milbench_plugins.neural.objectives import Objective

_MASKS = 64
_SHARPNESS = 2.0
"""In mi-Net's gradient, an instance weighs exp(-this x the amount by which its logit trails the best)."""


class Network(nn.Module):
    """What the training loop asks of a model. `forward` takes a batch, and gives a row of outputs per bag."""

    def loss(self, batch: Batch, objective: Objective, bags: Ints) -> Tensor:
        return objective.loss(self(batch), bags)

    def instance_scores(self, batch: Batch) -> Tensor:
        """A row per instance."""
        raise NotImplementedError

    def attention(self, batch: Batch) -> Tensor:
        """A column that sums to 1 in each bag."""
        raise NotImplementedError

    def importance(self, batch: Batch) -> Tensor:
        """A number per instance, which is highest for those that decide their bag's outputs."""
        raise NotImplementedError


class Dense(nn.Module):
    """A linear layer, with Glorot's initial weights, that takes sparse rows too."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, outputs)))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, rows: Tensor) -> Tensor:
        return torch.addmm(self.bias, rows, self.weight)


class PoolingNetwork(Network):
    """Fully connected layers with ReLU embed each instance, and a linear head turns embeddings to logits."""

    def __init__(self, n_features: int, n_outputs: int, hidden: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Dense(*widths) for widths in pairwise([n_features, *hidden]))
        self.head = Dense(hidden[-1], n_outputs)
        self.dropout = dropout

    def embed(self, batch: Batch) -> Tensor:
        """A row per instance. In bfloat16 some spare rows follow, which `_real` takes off again.

        Training may overwrite the batch's instances.
        """
        rows = batch.instances
        if self.training and self.dropout:
            if rows.is_sparse or len(rows) < LARGE_BAG * (len(batch.offsets) - 1):
                rows = dropped(rows, self.dropout)
            else:
                _drop_in_place(rows, self.dropout)
        if rows.dtype == torch.bfloat16:
            rows = _rounded_up(rows)
        for layer in self.layers:
            rows = layer(rows).relu_()
        return rows

    def instance_scores(self, batch: Batch) -> Tensor:
        """The logits of each instance as a bag of its own."""
        return _real(self.head(self.embed(batch)), batch)


class InstanceNetwork(PoolingNetwork):
    """mi-Net: a bag's logit is the largest of its instances' (Wang et al., section 3.1)."""

    def forward(self, batch: Batch) -> Tensor:
        logits = self.instance_scores(batch)
        top = batch.max(logits.detach())
        if not self.training:
            return top
        # The value is the maximum's and the gradient a soft maximum's. With the true gradient, an instance
        # that leads its bag by chance at the start is the only one to learn, and it keeps its lead.
        weights = ((logits - batch.spread(top)) * _SHARPNESS + batch.log_counts).exp()
        soft = batch.sum(weights).log() / _SHARPNESS
        return top + (soft - soft.detach())

    def importance(self, batch: Batch) -> Tensor:
        logits = self.instance_scores(batch)
        return (logits - batch.spread(batch.max(logits))).amax(dim=1)


class BagNetwork(PoolingNetwork):
    """MI-Net: the head reads the largest value of each unit of the embedding (Wang et al., section 3.2)."""

    def forward(self, batch: Batch) -> Tensor:
        logits: Tensor = self.head(batch.max(_real(self.embed(batch), batch)))
        return logits

    def importance(self, batch: Batch) -> Tensor:
        embedded = _real(self.embed(batch), batch)
        tops = batch.spread(batch.max(embedded))
        return (embedded / (tops + 1e-9)).amax(dim=1)  # A unit that is 0 throughout favours no instance.


class AttentionNetwork(PoolingNetwork):
    """The head reads a weighted mean of the embeddings (Ilse et al., equations 7 to 9)."""

    def __init__(
        self, n_features: int, n_outputs: int, hidden: Sequence[int], dropout: float, width: int, gated: bool
    ) -> None:
        super().__init__(n_features, n_outputs, hidden, dropout)
        self.content = Dense(hidden[-1], width)
        self.gate = Dense(hidden[-1], width) if gated else None
        self.relevance = Dense(width, 1)
        # Attention starts even. Random weights would favour instances that help only to learn bags by heart.
        nn.init.zeros_(self.relevance.weight)

    def forward(self, batch: Batch) -> Tensor:
        # The head is linear, so the mean of its logits is its logit for the mean embedding.
        embedded = self.embed(batch)
        strengths = self._strengths(embedded, batch)
        return batch.sum(strengths * _real(self.head(embedded), batch)) / batch.sum(strengths)

    def attention(self, batch: Batch) -> Tensor:
        strengths = self._strengths(self.embed(batch), batch)
        return strengths / batch.spread(batch.sum(strengths))

    def importance(self, batch: Batch) -> Tensor:
        return self._relevance(self.embed(batch), batch)[:, 0]

    def _strengths(self, embedded: Tensor, batch: Batch) -> Tensor:
        """The weights before they are made to sum to 1. The largest in each bag is 1."""
        relevance = self._relevance(embedded, batch) + batch.log_counts
        return (relevance - batch.spread(batch.max(relevance.detach()))).exp()

    def _relevance(self, embedded: Tensor, batch: Batch) -> Tensor:
        inner = self.content(embedded).tanh()
        if self.gate is not None:
            inner = inner * self.gate(embedded).sigmoid()
        return _real(self.relevance(inner), batch)


def dropped(rows: Tensor, rate: float) -> Tensor:
    """Dropout, several times as fast on a CPU as PyTorch's own, and for sparse rows too."""
    if rows.is_sparse:
        kept = dropped(rows.values(), rate)
        return torch.sparse_coo_tensor(
            rows.indices(), kept, rows.shape, is_coalesced=True, check_invariants=False
        )
    return torch.rand_like(rows).ge_(rate).mul_(rows).div_(1 - rate)


def _drop_in_place(rows: Tensor, rate: float) -> None:
    """The rows take `_MASKS` masks in turn. On large bags, a mask for each would cost as much as a layer."""
    masks = torch.rand_like(rows[:_MASKS]).ge_(rate).div_(1 - rate)
    whole = len(rows) // _MASKS * _MASKS
    rows[:whole].view(-1, *masks.shape).mul_(masks)
    rows[whole:].mul_(masks[: len(rows) - whole])


def _rounded_up(rows: Tensor) -> Tensor:
    """With up to an eighth more rows, of zeros. In bfloat16, each new number of rows builds new kernels."""
    step = 1 << max(len(rows).bit_length() - 4, 0)
    spare = -len(rows) % step
    return functional.pad(rows, (0, 0, 0, spare)) if spare else rows


def _real(values: Tensor, batch: Batch) -> Tensor:
    """The rows of the batch's own instances, in at least single precision."""
    return values[: len(batch.owners)].float() if values.dtype == torch.bfloat16 else values
