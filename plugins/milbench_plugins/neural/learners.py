"""mi-Net, MI-Net and attention pooling."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from milbench import Bags, InputError
from milbench.toolkit import COUNT, Array, Floats, Ints, Range, check_value
from milbench_plugins.neural.base import NeuralLearner, dropout_rate, is_large
from milbench_plugins.neural.batches import LARGE_BAG, Batch
from milbench_plugins.neural.networks import AttentionNetwork, BagNetwork, InstanceNetwork, Network
from milbench_plugins.neural.objectives import Objective
from milbench_plugins.neural.training import SEARCHED_SIZE


class PoolingLearner(NeuralLearner):
    """The parameters that the three networks share."""

    default_grid = {"dropout": ["auto", 0.5]}
    allowed = {
        **NeuralLearner.allowed,
        "dropout": (Range(0, 0.95), "auto"),
        "gradient_instances": (Range(2, whole=True), "auto", "all"),
    }
    state_version = 2

    hidden: int | Sequence[int] | str
    dropout: float | str
    gradient_instances: int | str

    def __init__(
        self,
        hidden: int | Sequence[int] | str = (128, 128),
        dropout: float | str = "auto",
        epochs: int = 100,
        early_stopping: bool = True,
        patience: int | None = None,
        batch_size: int = 32,
        learning_rate: float = 0.003,
        weight_decay: float = 0.01,
        device: str = "auto",
        random_state: int | None = None,
        task: str = "classification",
        class_weight: str | Sequence[float] | None = None,
        max_instances: int | None = None,
        precision: str = "auto",
        gradient_instances: int | str = "auto",
    ) -> None:
        self.keep_parameters(locals())

    @classmethod
    def upgrade_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        return {"gradient_instances": "all"} | state

    def check_parameters(self) -> None:
        super().check_parameters()
        if not isinstance(self.hidden, list | tuple):
            check_value(type(self).__name__, "hidden", self.hidden, COUNT, "auto")
        elif not self.hidden:
            raise InputError(f"{type(self).__name__}: hidden needs at least one width, as in [128, 64].")
        else:
            for width in self.hidden:
                check_value(type(self).__name__, "each width in hidden", width, COUNT)

    def learn(self, bags: Bags, labels: Array, groups: Ints | None = None) -> None:
        self.widths_ = self._widths_for(bags)
        super().learn(bags, labels, groups)
        self.facts_["hidden"] = self.widths_

    def focus_for(self, bags: Bags) -> int | None:
        if isinstance(self.gradient_instances, str):
            return LARGE_BAG if self.gradient_instances == "auto" and is_large(bags) else None
        return self.gradient_instances

    def row_type(self, in_bfloat16: bool) -> torch.dtype:
        return torch.bfloat16 if in_bfloat16 else torch.float32

    def scoring_type(self, bags: Bags) -> torch.dtype:
        # In single precision, rounding depends on the other bags of a block. Large bags are scored alone.
        return torch.float32 if is_large(bags) else torch.float64

    def _widths_for(self, bags: Bags) -> list[int]:
        if isinstance(self.hidden, str):
            # With a second layer, attention learns large bags by heart before it finds their witnesses.
            return [128] if bags.sizes.mean() >= SEARCHED_SIZE else [128, 128]
        return [int(width) for width in np.atleast_1d(self.hidden)]

    def _shape(self, n_features: int, objective: Objective) -> tuple[int, int, list[int], float]:
        return n_features, objective.n_outputs, self.widths_, dropout_rate(self.dropout, n_features)


class InstanceNet(PoolingLearner):
    """mi-Net: a network scores each instance, and a bag scores as its best one.

    Wang, Yan, Tang, Bai and Liu, "Revisiting Multiple Instance Neural Networks" (2018).
    """

    def build(self, n_features: int, objective: Objective, example: Batch) -> Network:
        return InstanceNetwork(*self._shape(n_features, objective))


class BagNet(PoolingLearner):
    """MI-Net: a network embeds each instance, and classifies the bag's largest value of each unit.

    An instance scores as a bag of its own would. Wang, Yan, Tang, Bai and Liu, "Revisiting Multiple Instance
    Neural Networks" (2018).
    """

    assumption = "embedding: a bag's label follows from the strongest response of each learnt feature"

    def build(self, n_features: int, objective: Objective, example: Batch) -> Network:
        return BagNetwork(*self._shape(n_features, objective))


class Attention(PoolingLearner):
    """Attention pooling: a network embeds each instance, and classifies a learnt weighted mean.

    `gated` adds a sigmoid gate to the attention, whose inner layer is `attention_width` wide. Ilse, Tomczak
    and Welling, "Attention-based Deep Multiple Instance Learning" (2018).
    """

    assumption = "weighted collective: a bag's label follows from a weighted mean of its instances"
    allowed = {**PoolingLearner.allowed, "gated": (True, False), "attention_width": (COUNT,)}

    gated: bool
    attention_width: int

    def __init__(
        self,
        gated: bool = False,
        attention_width: int = 64,
        hidden: int | Sequence[int] | str = "auto",
        dropout: float | str = "auto",
        epochs: int = 100,
        early_stopping: bool = True,
        patience: int | None = None,
        batch_size: int = 32,
        learning_rate: float = 0.003,
        weight_decay: float = 0.01,
        device: str = "auto",
        random_state: int | None = None,
        task: str = "classification",
        class_weight: str | Sequence[float] | None = None,
        max_instances: int | None = None,
        precision: str = "auto",
        gradient_instances: int | str = "auto",
    ) -> None:
        self.keep_parameters(locals())

    def build(self, n_features: int, objective: Objective, example: Batch) -> Network:
        return AttentionNetwork(*self._shape(n_features, objective), self.attention_width, self.gated)

    def has_attention(self) -> bool:
        return True

    def attention_weights(self, bags: Any) -> list[Floats]:
        """Another name for `attention`."""
        return list(self.attention(bags))
