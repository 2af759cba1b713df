"""What every neural learner does around its network: scale, hold out, train and score."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from scipy.special import softmax
from sklearn.utils.metaestimators import available_if
from torch import Tensor

from milbench import Bags, Capabilities, InputError, InstanceClassifier
from milbench.toolkit import (
    COUNT,
    HEADED_TASKS,
    POSITIVE,
    SEED,
    Array,
    Floats,
    Ints,
    LogOddsClassifier,
    Matrix,
    Range,
    Scaler,
    as_bags,
    check_value,
    inner_folds,
)
from milbench_plugins.neural import devices
from milbench_plugins.neural.batches import (
    BATCH_INSTANCES,
    LARGE_BAG,
    Batch,
    as_tensor,
    scoring_blocks,
    sides_of,
)
from milbench_plugins.neural.feed import Feed
from milbench_plugins.neural.networks import InstanceNetwork, Network
from milbench_plugins.neural.objectives import Objective, objective_for
from milbench_plugins.neural.sampling import Sampler
from milbench_plugins.neural.training import Schedule, Trainer

HELD_OUT_PARTS = 5
"""Early stopping watches one in this many of the training bags."""


class NeuralLearner(InstanceClassifier, LogOddsClassifier):
    """A subclass writes `build`, and a constructor that gives these parameters their defaults."""

    allowed: Mapping[str, Sequence[Any]] = {
        "epochs": (COUNT,),
        "early_stopping": (True, False),
        "patience": (COUNT, None),
        "batch_size": (COUNT,),
        "learning_rate": (POSITIVE,),
        "weight_decay": (Range(),),
        "random_state": (SEED, None),
        "max_instances": (COUNT, None),
        "precision": ("auto", "float32", "bfloat16"),
    }
    capabilities = Capabilities(tasks=HEADED_TASKS, sparse=True, many_classes=True)
    state_version = 2

    epochs: int
    early_stopping: bool
    patience: int | None
    batch_size: int
    learning_rate: float
    weight_decay: float
    device: str
    random_state: int | None
    class_weight: str | Sequence[float] | None
    max_instances: int | None
    precision: str

    @classmethod
    def own_parameters(cls) -> list[str]:
        """Those that the constructor names."""
        parameters = inspect.signature(cls).parameters.values()
        return [parameter.name for parameter in parameters if parameter.kind is not parameter.VAR_KEYWORD]

    def keep_parameters(self, arguments: Mapping[str, Any]) -> None:
        """Store a constructor's `locals()`, each under its own name, as scikit-learn expects."""
        for name in self.own_parameters():
            if name in arguments:
                setattr(self, name, arguments[name])

    @classmethod
    def upgrade_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        parameters = {"task": "classification", "class_weight": None, "max_instances": None}
        fitted = {"units_": (1.0, 0.0), "scoring_instances_": BATCH_INSTANCES}
        return parameters | {"precision": "float32"} | fitted | state

    def build(self, n_features: int, objective: Objective, example: Batch) -> Network:
        """A new network for instances that are this wide once they are scaled, as those of `example` are."""
        raise NotImplementedError

    def focus_for(self, bags: Bags) -> int | None:
        """How many instances of a bag carry the gradient; None for all."""
        return None

    def row_type(self, in_bfloat16: bool) -> torch.dtype:
        """The type in which the network is given its training instances."""
        return torch.float32

    def scoring_type(self, bags: Bags) -> torch.dtype:
        """The type in which a network that was trained on these bags scores on the CPU."""
        return torch.float32

    def check_parameters(self) -> None:
        super().check_parameters()
        name = type(self).__name__
        devices.check_device(name, self.device)
        if isinstance(self.class_weight, list | tuple):
            for weight in self.class_weight:
                check_value(name, "each weight in class_weight", weight, POSITIVE)
        elif self.class_weight not in ("balanced", None):
            raise InputError(
                f'{name}: class_weight must be "balanced", or a list with a weight for each class.'
            )
        if self.class_weight is not None and not self.rules.has_classes:
            raise InputError(f"{name}: a {self.task} has no classes to weigh. Leave out class_weight.")

    def warm_up(self) -> None:
        """One tiny fit, which loads PyTorch's kernels and starts the GPU."""
        bags, device = as_bags(np.zeros((2, 1, 1))), devices.find_device(self.device)
        sampler = Sampler(Feed(bags, np.copy, torch.float32, device), None, None, np.random.default_rng(0))
        with devices.repeatable(device), devices.seeded(0, device), torch.enable_grad():
            network = InstanceNetwork(1, 1, [1], 0).to(device, torch.float32)
            objective = objective_for("classification", np.arange(2), None)
            Trainer(network, objective, sampler, Schedule(1, 1, 2, 0, 0)).fit(None)

    def learn(self, bags: Bags, labels: Array, groups: Ints | None = None) -> None:
        rng, device = np.random.default_rng(self.random_state), devices.find_device(self.device)
        self.seed_ = int(rng.integers(2**32))
        self.scaler_ = Scaler(bags)
        objective = objective_for(self.task, labels, self.class_weight)
        schedule = self._schedule(bags, device)
        feed = Feed(bags, self.scaled, self.row_type(schedule.in_bfloat16), device)
        sampler = Sampler(feed, self.max_instances, self.focus_for(bags), rng)
        with devices.repeatable(device), devices.seeded(self.seed_, device), torch.enable_grad():
            example = feed.batch(np.array([_example_of(bags)]))
            network = self.build(example.instances.shape[1], objective, example).to(device, torch.float32)
            trainer = Trainer(network, objective, sampler, schedule)
            trainer.fit(self._held_out(bags, labels, groups))
        # Kept on the CPU, so that a learner that was fitted on a GPU unpickles anywhere.
        self.network_ = network.eval().to("cpu", self.scoring_type(bags))
        self.units_ = objective.scale, objective.shift
        self.scoring_instances_ = 1 if is_large(bags) else BATCH_INSTANCES
        self._record(trainer)

    def _held_out(self, bags: Bags, labels: Array, groups: Ints | None) -> Ints | None:
        if not self.early_stopping:
            return None
        folds = inner_folds(bags, labels, groups, HELD_OUT_PARTS, self.seed_, task=self.rules)
        return folds[0].test if folds else None

    def _schedule(self, bags: Bags, device: torch.device) -> Schedule:
        mean_size = np.minimum(bags.sizes, self.max_instances or np.inf).mean()
        fitting = max(int(BATCH_INSTANCES / mean_size), 1)
        pays = is_large(bags) and devices.has_bfloat16(device)
        wanted = self.precision == "bfloat16" or (self.precision == "auto" and pays)
        return Schedule(
            self.epochs,
            self.patience,
            min(self.batch_size, fitting),
            self.learning_rate,
            self.weight_decay,
            in_bfloat16=wanted and not bags.is_sparse,
        )

    def _record(self, trainer: Trainer) -> None:
        device = trainer.feed.device
        self.device_ = devices.describe(device)
        self.training_curve_ = np.array(trainer.curve)
        self.held_out_losses_ = [loss for _, loss in trainer.curve if not np.isnan(loss)]
        self.facts_: dict[str, Any] = {
            "precision": "bfloat16" if trainer.schedule.in_bfloat16 else "float32",
            "gradient_instances": trainer.sampler.focus or "all",
            "epochs": len(trainer.curve),
        }
        if not trainer.beat_constant:
            self.facts_["did_not_learn"] = True
        if device.type == "cuda":
            self.facts_["gpu_peak_mb"] = round(torch.cuda.max_memory_reserved(device) / 2**20)

    def scaled(self, rows: Matrix, dtype: Any = np.float32) -> Matrix:
        """Standardised, with the tails drawn in: a rare feature's few values would swamp all the others."""
        scaled = self.scaler_.rows(rows, dtype)
        values = scaled if isinstance(scaled, np.ndarray) else scaled.data
        np.arcsinh(values, out=values)
        return scaled

    def score_bags(self, bags: Bags) -> Floats:
        return self._in_units(self.apply(bags, lambda network, batch: network(batch)))

    def score_instances(self, bags: Bags) -> Floats:
        return self._in_units(self.apply(bags, lambda network, batch: network.instance_scores(batch)))

    def _in_units(self, outputs: Floats) -> Floats:
        scale, shift = self.units_
        return outputs * scale + shift

    def chances_from(self, scores: Floats) -> Floats:
        if scores.ndim == 1 or self.per_class_:
            return super().chances_from(scores)
        return np.asarray(softmax(scores, axis=1))

    def has_attention(self) -> bool:
        return False

    @available_if(lambda self: self.has_attention())  # type: ignore[untyped-decorator]  # no types
    def attention(self, bags: Any) -> list[Floats]:
        """One array per bag, which sums to 1: how much each instance counts, for the label or against it."""
        checked = self._to_score(bags)
        members = self.per_class_ or [self]
        weights = [
            member.apply(checked, lambda network, batch: network.attention(batch)) for member in members
        ]
        return checked.split(np.mean(weights, axis=0))

    @torch.no_grad()
    def apply(self, bags: Bags, function: Callable[[Any, Batch], Tensor]) -> Floats:
        """`function` of the fitted network on these bags, a block at a time. One column comes back flat."""
        device, network = devices.find_device(self.device), self.network_
        if device.type != "cpu":
            network = copy.deepcopy(network).to(device, torch.float32)
        dtype = np.float64 if next(network.parameters()).dtype == torch.float64 else np.float32
        parts = []
        with devices.repeatable(device):
            for block in scoring_blocks(bags, self.scoring_instances_):
                rows = as_tensor(self.scaled(block.instances, dtype))
                parts.append(
                    function(network, Batch.of(rows, block.sizes, device, sides_of(block))).cpu().numpy()
                )
        values = np.concatenate(parts, dtype=np.float64)
        return values[:, 0] if values.shape[1] == 1 else values


def is_large(bags: Bags) -> bool:
    return bags.n_instances > LARGE_BAG * len(bags)


def dropout_rate(dropout: float | str, n_features: int) -> float:
    """Among few features none can stand in for another, so "auto" drops fewer."""
    return 0.4 * n_features / (n_features + 30) if isinstance(dropout, str) else dropout


def _example_of(bags: Bags) -> int:
    """A bag of at least the mean size, whose instances will hardly be as many as a module's outputs."""
    return int(np.argmax(bags.sizes >= bags.sizes.mean()))
