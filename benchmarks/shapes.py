"""Each learner's fit and predict on seven shapes of data, beside two floors. Name learners to run only those.

A cell is the processor seconds to fit on three quarters of the bags and predict the rest, with one thread.
`--task` draws other targets for the same shapes.
"""

import argparse
import time
from collections.abc import Mapping

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

import milbench
from milbench.planning.suite import read_suite
from milbench.registry import registry_for

LIMIT_SECONDS = 20
SHAPES = {
    "tiny": (24, 4, 5),
    "usual": (200, 15, 60),
    "10× usual": (2000, 15, 60),
    "many small": (20_000, 2, 10),
    "few huge": (24, 4000, 30),
    "wide": (80, 8, 5000),
    "sparse": (400, 10, 30_000),
}
"""Bags, instances in each, and features."""
Shapes = Mapping[str, tuple[int, int, int]]


def header(corner: str, shapes: Shapes) -> str:
    titles = (f"{name}<br>{bags:,}×{size:,}×{width:,}" for name, (bags, size, width) in shapes.items())
    return f"| {corner} | {' | '.join(titles)} |\n|---|{'--:|' * len(shapes)}"


def draw(name: str, shapes: Shapes = SHAPES, task: str = "classification") -> milbench.Dataset:
    bags, size, width = shapes[name]
    data = milbench.load(
        "witnesses", bags=bags, bag_size=size, dims=10 if name == "sparse" else width, seed=77, task=task
    )
    rows = data.bags.instances
    if name == "sparse":
        rest = sparse.random_array((len(rows), width - 10), density=0.001, rng=77)
        rows = sparse.hstack([sparse.csr_array(rows * (rows > 1)), rest], format="csr")
        rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    return milbench.Dataset(data.bags.with_instances(rows), data.labels, name, task=task)


def floors(data: milbench.Dataset) -> tuple[float, float]:
    """Seconds to sort each feature, and to multiply every training instance by every other in float32."""
    rows = data.bags.instances[: data.bags.n_instances * 3 // 4]
    single, sample = rows.astype(np.float32), min(rows.shape[0], 256)
    start = time.process_time()
    np.sort(rows.data if data.bags.is_sparse else rows, axis=0)
    sorted_at = time.process_time()
    for first in range(0, rows.shape[0], 1024):  # in tiles, so that the time is not that of new memory
        _ = single[:sample] @ single[first : first + 1024].T
    return sorted_at - start, (time.process_time() - sorted_at) * rows.shape[0] / sample


def main(names: list[str], task: str) -> None:
    data = [draw(name, task=task) for name in SHAPES]
    print(header("Learner", SHAPES))
    with threadpool_limits(1):
        for title, times in zip(
            ("a sort", "all pairs' products"), zip(*map(floors, data), strict=True), strict=True
        ):
            print(f"| *{title}* |", *(f"{seconds:.2g} |" for seconds in times))
    registry = registry_for()
    for name in names or [
        choice.label for choice in read_suite("wide", registry).installed_learners(registry)
    ]:
        scores = milbench.compare(
            name, data, protocol="hold-out", jobs=1, timeout=LIMIT_SECONDS, progress=False
        ).scores
        failures = {"timeout": f"over {LIMIT_SECONDS}", "skipped": "–"}
        cells = (
            f"{row.cpu_seconds:.2g}" if row.status == "ok" else failures.get(row.status, row.status)
            for row in scores.itertuples()
        )
        print(f"| `{name}` |", *(f"{cell} |" for cell in cells), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--task", default="classification")
    main(**vars(parser.parse_args()))
