"""Verdicts, metrics and `predict`, each beside a peer or a floor. Run it as `python benchmarks/analysis.py`.

Times are processor seconds. It needs the `test` extra, for lifelines.
"""

import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
from lifelines.utils import concordance_index
from report import synthetic_run
from scipy import stats
from sklearn import metrics as sk

import milbench
from milbench.registry import registry_for
from milbench_plugins.tasks.survival import survival_targets

Job = Callable[[], object]
Row = tuple[str, Job, str, Job]
"""What is timed, and what it is held against."""


def seconds(job: Job) -> float:
    """A quick job is repeated."""
    start, count = time.process_time(), 0
    while time.process_time() - start < 0.05:
        job()
        count += 1
    return (time.process_time() - start) / count


def metric_rows(bags: int) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    true, guess = rng.normal(size=(2, bags))
    y, called, chances = (true > 0) * 1, (guess > 0) * 1, 1 / (1 + np.exp(np.outer(guess, [1, -1])))
    grades, times = rng.integers(5, size=(2, bags)), rng.exponential(size=bags)
    classes = milbench.Fold(y, called, guess, probabilities=chances)
    values = milbench.Fold(true, guess, n_classes=0, task="regression")
    peers = {
        "auc": (classes, partial(sk.roc_auc_score, y, guess)),
        "log_loss": (classes, partial(sk.log_loss, y, chances)),
        "brier": (classes, partial(sk.brier_score_loss, y, chances[:, 1])),
        "sensitivity": (classes, partial(sk.recall_score, y, called)),
        "specificity": (classes, partial(sk.recall_score, y, called, pos_label=0)),
        "rmse": (values, partial(sk.root_mean_squared_error, true, guess)),
        "mae": (values, partial(sk.mean_absolute_error, true, guess)),
        "r2": (values, partial(sk.r2_score, true, guess)),
        "spearman": (values, partial(stats.spearmanr, true, guess)),
        "quadratic_kappa": (
            milbench.Fold(*grades, n_classes=5, task="ordinal"),
            partial(sk.cohen_kappa_score, *grades, weights="quadratic"),
        ),
        "c_index": (
            milbench.Fold(survival_targets(times, y), guess, n_classes=0, task="survival"),
            partial(concordance_index, times, -guess, y),
        ),
    }
    for name, (fold, peer) in peers.items():
        ours = partial(registry_for().get(name, "metric").load().measure, fold)
        yield f"`{name}` of {bags:,} bags", ours, peer.func.__name__, peer


def t_tests(results: milbench.Results) -> None:
    """A plain paired test of all pairs on each data set, by the first metric."""
    a, b = np.array(list(combinations(range(len(results.learners)), 2))).T
    for _, rows in results.scores.groupby("dataset"):
        values = rows[next(iter(results.metrics))].to_numpy().reshape(len(results.learners), -1)
        with warnings.catch_warnings(action="ignore"):  # about differences that are all equal
            stats.ttest_rel(values[a], values[b], axis=1)


def resampled(results: milbench.Results, count: int) -> None:
    """Only draws so many resamples of each record's predictions, and measures nothing."""
    rng = np.random.default_rng(0)
    for record in results.records:
        predictions = record.outcome.predictions
        predictions[rng.integers(len(predictions), size=(count, len(predictions)))]


def anew(results: milbench.Results, method: str) -> Job:
    """On a copy, since results keep their tests."""
    return lambda: getattr(replace(results), method)()


def verdict_rows() -> Iterator[Row]:
    for learners, datasets, bags, task in (
        (3, 1, 100, "classification"),
        (100, 1, 200, "classification"),
        (10, 100, 100, "classification"),
        (5, 1, 200_000, "classification"),
        (5, 1, 20_000, "survival"),
    ):
        results = milbench.Results.of(synthetic_run(learners, datasets, 5, bags=bags, tasks=[task]))
        title = f"`pairwise`: {learners} learners, {datasets} × {bags:,} bags, {task}"
        yield title, anew(results, "pairwise"), "ttest_rel", partial(t_tests, results)
    for bags, task in ((200, "classification"), (10_000, "classification"), (1000, "survival")):
        results = milbench.Results.of(synthetic_run(5, 1, 2, bags=2 * bags, tasks=[task]))
        results = replace(results, records=results.records[::2])
        title = f"`leaderboard`: 5 learners, one test set of {bags:,}, {task}"
        draws = partial(resampled, results, 400 if bags <= 1000 else 200)
        yield title, anew(results, "leaderboard"), "drawing the resamples", draws
    for task in ("classification", "regression"):
        results = milbench.Results.of(synthetic_run(5, 1, 5, 2, bags=1000, tasks=[task]))
        data = replace(results.datasets["data-0"], bag_data={"site": [f"{n % 20}" for n in range(1000)]})
        results = replace(results, datasets={"data-0": data})
        title = f"`subgroups`: 5 learners, 1,000 bags at 20 sites, {task}"
        yield title, anew(results, "subgroups"), "drawing the resamples", partial(resampled, results, 400)


def predict_rows(slides: int, folder: Path) -> Iterator[Row]:
    """Slides of 5,000 tiles, and an ensemble of five."""
    rng, tiles = np.random.default_rng(0), 256 * np.column_stack(np.divmod(np.arange(5000), 70))
    features = rng.standard_normal((slides, 5000, 32), dtype=np.float32)
    data = milbench.Dataset(features, coordinates=[tiles] * slides)
    models = [milbench.fit("sil", f"witnesses:dims=32,bags=40,seed={seed}") for seed in range(5)]
    found, title = milbench.predict(models, data), f"of {slides * len(tiles):,} tiles"
    yield (
        f"`predict` {title}",
        partial(milbench.predict, models, data),
        "each model's instance_scores",
        lambda: [model.learner.instance_scores(data.bags) for model in models],
    )
    for name, write in (("to_csv", found.to_csv), ("to_geojson", found.to_geojson)):
        ours, peer = partial(write, folder / name), partial(found.instances.to_csv, folder / "plain.csv")
        yield f"`{name}` {title}", ours, "pandas' to_csv", peer


def main() -> None:
    print("| Job | Seconds | Beside | Its seconds | Ratio |\n|---|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        parts = [metric_rows(100), metric_rows(20_000), verdict_rows()]
        for rows in (*parts, predict_rows(1, Path(folder)), predict_rows(100, Path(folder))):
            for title, job, other, peer in rows:
                ours, theirs = seconds(job), seconds(peer)
                print(f"| {title} | {ours:.2g} | {other} | {theirs:.2g} | {ours / theirs:.2g} |", flush=True)


if __name__ == "__main__":
    main()
