"""Speed and memory of the neural learners.

python benchmarks/neural.py loop                a whole fit beside a plain loop over torchmil's ABMIL
python benchmarks/neural.py regressors PYTHON   beside milearn's, which that interpreter has
python benchmarks/neural.py memory [LEARNER]    300 mapped bags of 5,000 x 512 (a 3 GB file), two workers

In a positive bag, one instance in a hundred is a witness.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import numpy as np
import psutil
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import milbench
from milbench.foreign.system import private_mb

WIDTH, SEPARATION = 512, 8.0
EPOCHS = 20
LOOP_LEARNERS = ("early_stopping=false", "early_stopping=false,precision=float32", "early_stopping=true")
MILEARN_KINDS = {"mi-net-instance": "Instance", "mi-net-bag": "Bag", "attention": "AdditiveAttention"}


def slides(count: int, size: int) -> Iterator[np.ndarray]:
    """Every second bag is positive."""
    rng = np.random.default_rng(0)
    shift = rng.choice([-1, 1], WIDTH) * SEPARATION / WIDTH**0.5
    for position in range(count):
        bag = rng.standard_normal((size, WIDTH), dtype=np.float32)
        bag[rng.choice(size, size // 100 * (position % 2), replace=False)] += shift
        yield bag


def plain_loop(bags: np.ndarray, labels: np.ndarray) -> Callable[[np.ndarray], list[float]]:
    """A bag at a time, with the layers of `attention`. Returns the function that scores bags."""
    import torch
    from torch import nn
    from torchmil.models import ABMIL

    torch.manual_seed(0)
    layers = nn.Sequential(nn.Linear(WIDTH, 128), nn.ReLU())
    model = ABMIL((WIDTH,), att_dim=64, feat_ext=layers)
    optimiser = torch.optim.Adam(model.parameters())
    rows, targets = torch.from_numpy(bags), torch.from_numpy(labels)
    for _ in range(EPOCHS):
        for bag in torch.randperm(len(bags)).tolist():
            optimiser.zero_grad()
            sum(model.compute_loss(targets[bag, None], rows[bag, None])[1].values()).backward()
            optimiser.step()
    return lambda others: [model(torch.from_numpy(bag)[None]).item() for bag in others]


def loop(options: argparse.Namespace) -> None:
    """80 training and 40 test bags of 3,000 x 512, on one core."""
    import torch

    torch.set_num_threads(1)
    bags, labels = np.stack(list(slides(120, 3000))), np.arange(120) % 2
    fits = {"plain loop": plain_loop}
    for changes in LOOP_LEARNERS:
        learner = milbench.learner(name := f"attention:epochs={EPOCHS},{changes}", random_state=0)
        fits[name] = lambda *data, learner=learner: learner.fit(*data).decision_function
    plain_loop(bags[:1, :8], labels[:1])  # imports
    print("| Training | Seconds | Share of the loop's | Test AUC |\n|---|--:|--:|--:|")
    seconds = {}
    for name, fit in fits.items():
        start = time.perf_counter()
        with threadpool_limits(1):
            score = fit(bags[:80], labels[:80])
        seconds[name] = time.perf_counter() - start
        auc = roc_auc_score(labels[80:], score(bags[80:]))
        share = seconds[name] / seconds["plain loop"]
        print(f"| {name} | {seconds[name]:.1f} | {share:.2f} | {auc:.3f} |", flush=True)


def regressors(options: argparse.Namespace) -> None:
    """Each side with its own training defaults, and with milearn's layers."""
    peer = f"{Path(__file__).resolve().with_name('regression.py')}:Milearn"
    learners = {}
    for name, kind in MILEARN_KINDS.items():
        learners[name] = milbench.learner(name, hidden=[256, 128, 64])
        learners[f"milearn {kind}"] = milbench.external(peer, python=options.python, kind=kind)
    scores = milbench.compare(learners, options.data, jobs=1, progress=False).scores
    print(scores.groupby(["dataset", "learner"], sort=False)[["cpu_seconds", "r2"]].mean().round(2))


def most_memory(finished: Event) -> float:
    """The most that this process and its workers held together, apart from mapped files."""
    most, parent = 0.0, psutil.Process()
    while not finished.wait(0.2):
        most = max(most, sum(map(private_mb, [parent, *parent.children(recursive=True)])))
    return most


def memory(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "slides.bin")
        with path.open("wb") as file:
            for bag in slides(300, 5000):
                bag.tofile(file)
        rows = np.memmap(path, np.float32, "r").reshape(-1, WIDTH)
        data = milbench.Dataset(milbench.Bags(rows, np.arange(301) * 5000), np.arange(300) % 2, "slides")
        start, finished = time.perf_counter(), Event()
        with ThreadPoolExecutor() as pool:
            megabytes = pool.submit(most_memory, finished)
            try:
                results = milbench.compare(options.learner, data, folds=2, jobs=2, progress=False)
            finally:
                finished.set()
    if results.failed:
        raise SystemExit(f"{options.learner} failed: {results.failed[0].outcome.message}")
    means = results.scores[["accuracy", "cpu_seconds"]].mean()
    print(
        f"Accuracy {means.accuracy:.2f} in {time.perf_counter() - start:.0f} s; {means.cpu_seconds:.0f} CPU "
        f"seconds a fold; {megabytes.result():,.0f} MB in all processes."
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    parsers = {run: commands.add_parser(run.__name__) for run in (loop, regressors, memory)}
    for run, command in parsers.items():
        command.set_defaults(run=run)
    parsers[regressors].add_argument("python")
    parsers[regressors].add_argument("--data", nargs="+", default=["chembl2835", "chembl4203"])
    parsers[memory].add_argument("learner", nargs="?", default="attention")
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
