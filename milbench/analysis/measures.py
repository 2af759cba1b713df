"""Any metric as an error: how far it is from its best value."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from milbench.analysis.wording import spelt
from milbench.metrics import Metric


@dataclass(frozen=True)
class Measure:
    name: str | None = None
    """None for the share of bags that are labelled wrongly, which is exact where the generator can say it."""
    best: float = 1
    higher_is_better: bool = True

    @classmethod
    def of(cls, name: str, metric: Metric) -> "Measure":
        """A metric that declares no best value has that of a share: 1, or 0 if lower is better."""
        least, most = metric.bounds
        best, of_a_share = (most, 1.0) if metric.higher_is_better else (least, 0.0)
        return cls(name, best if math.isfinite(best) else of_a_share, metric.higher_is_better)

    @property
    def metrics(self) -> list[str]:
        return ["exact_error", "accuracy"] if self.name is None else [self.name]

    @property
    def label(self) -> str:
        if self.name is None:
            return "error"
        if self.higher_is_better:
            return f"{self.best:g} − {spelt(self.name)}"
        return f"{spelt(self.name)} − {self.best:g}" if self.best else spelt(self.name)

    def error(self, values: Mapping[str, float]) -> tuple[float, bool]:
        """From a fold's values: its error, and whether that is exact."""
        if self.name is None and not math.isnan(exact := values.get("exact_error", math.nan)):
            return exact, True
        gap = self.best - values.get(self.name or "accuracy", math.nan)
        return gap if self.higher_is_better else -gap, False
