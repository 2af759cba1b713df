"""Chooses the instances of a large bag that a training step sees."""

import numpy as np
import torch

from milbench.toolkit import Floats, Ints
from milbench_plugins.neural.batches import Batch
from milbench_plugins.neural.feed import Feed
from milbench_plugins.neural.networks import Network

FIRST_WAIT, LONGEST_WAIT = 3, 12
"""The visits to a bag from one scoring of all its instances to the next. In between, those scores choose.
The wait grows, since the ranking changes less as the network settles."""


class Sampler:
    """Draws at most `cap` instances of each bag at random. Of those, at most `focus` carry the gradient.

    Half of `focus` are the instances that matter most to the network. The other half are drawn from the
    rest, and each counts for as many as it stands for, so a weighted mean over the bag keeps its value.
    That waits until `is_focusing`: before a network has learnt anything, every instance matters alike.
    """

    def __init__(self, feed: Feed, cap: int | None, focus: int | None, rng: np.random.Generator) -> None:
        self.feed, self.cap, self.focus, self.rng = feed, cap, focus, rng
        self.is_focusing = False
        self._visits = np.zeros(len(feed.bags), dtype=np.int64)
        self._next_scoring = np.zeros(len(feed.bags), dtype=np.int64)
        self._importance: dict[int, Floats] = {}

    def batch(self, positions: Ints, network: Network) -> Batch:
        largest = self.feed.bags.sizes[positions].max()
        limits = (self.cap, self.focus if self.is_focusing else None)
        if all(limit is None or largest <= limit for limit in limits):
            return self.feed.batch(positions, writable=True)
        chosen, log_counts = zip(*(self._choose(bag, network) for bag in positions.tolist()), strict=True)
        return self.feed.batch(positions, chosen, np.concatenate(log_counts), writable=True)

    def _choose(self, bag: int, network: Network) -> tuple[Ints, Floats]:
        rows: Ints = np.arange(self.feed.bags.sizes[bag])
        if self.cap is not None and len(rows) > self.cap:
            rows = np.sort(self.rng.choice(rows, self.cap, replace=False))
        if self.focus is None or not self.is_focusing or len(rows) <= self.focus:
            return rows, np.zeros(len(rows))
        leaders = self.focus // 2
        ranked = rows[np.argpartition(-self._importance_in(bag, network)[rows], leaders)]
        drawn = self.rng.choice(ranked[leaders:], self.focus - leaders, replace=False)
        counts = np.repeat([1, (len(rows) - leaders) / len(drawn)], [leaders, len(drawn)])
        return np.concatenate([ranked[:leaders], drawn]), np.log(counts)

    @torch.no_grad()
    def _importance_in(self, bag: int, network: Network) -> Floats:
        if self._visits[bag] == self._next_scoring[bag]:
            self._next_scoring[bag] += min(FIRST_WAIT + self._visits[bag], LONGEST_WAIT)
            self._importance[bag] = network.eval().importance(self.feed.batch(np.array([bag]))).cpu().numpy()
            network.train()
        self._visits[bag] += 1
        return self._importance[bag]
