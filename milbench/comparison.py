"""`compare`: the main job."""

from pathlib import Path
from typing import Any

from milbench.parameters import check_keywords
from milbench.registry import Plugins, registry_for
from milbench.report.folder import write_outputs
from milbench.report.progress import progress_bar
from milbench.results import Results
from milbench.running.execute import execute
from milbench.running.plan import make_plan
from milbench.running.processes import prepare
from milbench.running.settings import Settings
from milbench.running.suite import Suite, read_suite


def compare(
    learners: Any = None,
    data: Any = None,
    *,
    metrics: Any = None,
    splits: Any = None,
    suite: str | Path | Suite | None = None,
    plugins: Plugins = (),
    progress: bool = True,
    **settings: Any,
) -> Results:
    """Test every learner on the same splits of every data set.

    Parameters
    ----------
    learners : names such as `"nsk:C=10"` or objects with `fit` and `predict`; a list, or a dict by name.
    data : names, paths or `Dataset` objects; a list, or a dict by name.
    metrics : names, or a dict of `Metric` objects. By default accuracy, balanced accuracy and AUC.
    splits : your own (train, test) pairs of bag positions.
    suite : a suite's name or file. The other arguments replace what it says.
    plugins : plugin files.
    protocol : "k-fold" (with `folds`), "leave-one-out", "hold-out" (with `test_share`) or, for generators,
        "fresh" (with `test_bags`).
    repeats, seed : how many times to split, and from which seed.
    tune : choose each learner's settings from its default grid, inside each training fold.
    jobs, threads : worker processes (by default one per core), and threads for each.
    timeout, memory : limits for each fold, in seconds and MB.
    scheduler : the address of a Dask scheduler, or a `Client`.
    out : a folder for the store, `scores.csv` and `index.html`. Folds that it holds are not run again.
    """
    check_keywords("compare", Settings, settings)
    registry = registry_for(plugins)
    if suite is not None:
        suite = suite if isinstance(suite, Suite) else read_suite(suite, registry)
        registry = suite.with_plugins(registry)
        learners = suite.installed_learners(registry) if learners is None else learners
        data = suite.data if data is None else data
        metrics, settings = metrics or suite.metrics, suite.settings | settings
    learners, data = ([] if items is None else items for items in (learners, data))
    if settings.get("out") is not None:
        settings["out"] = Path(settings["out"]).expanduser()
    if settings.get("scheduler") is None:
        prepare()
    plan = make_plan(learners, data, metrics, splits, Settings(**settings), registry)
    with progress_bar(progress) as advance:
        results = Results.of(execute(plan, advance, suite.text if suite else ""))
    if plan.settings.out is not None:
        write_outputs(results, settings["out"])
    return results
