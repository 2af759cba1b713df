"""`compare`: the main job."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

from milbench.execution.execute import execute
from milbench.execution.hangs import imports_limited
from milbench.execution.processes import prepare
from milbench.findings import Results
from milbench.metrics import Metric
from milbench.parameters import POSITIVE, check_value, refusing_unknown_keywords
from milbench.planning.choices import Data, Learner
from milbench.planning.plan import make_plan, refuse_ignored_settings
from milbench.planning.settings import Settings
from milbench.planning.suite import Suite, read_suite
from milbench.progress import progress_bar
from milbench.registry import Plugins, registry_for
from milbench.report.folder import check_folder, write_outputs


@refusing_unknown_keywords
def compare(
    learners: Learner | Iterable[Learner] | Mapping[str, Learner] | None = None,
    data: Data | Iterable[Data] | Mapping[str, Data] | None = None,
    *,
    metrics: str | Iterable[str] | Mapping[str, str | Metric] | None = None,
    splits: Iterable[tuple[Sequence[int], Sequence[int]]] | None = None,
    test: Data | Iterable[Data] | Mapping[str, Data | Sequence[Data] | Mapping[str, Data]] | None = None,
    suite: str | Path | Suite | None = None,
    plugins: Plugins = (),
    progress: bool = True,
    protocol: Literal["k-fold", "leave-one-out", "hold-out", "fresh"] | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    seed: int | None = None,
    test_share: float | None = None,
    test_bags: int | None = None,
    tune: bool | None = None,
    search_settings: int | None = None,
    search_seconds: float | None = None,
    inner_metric: str | None = None,
    tune_threshold: bool | None = None,
    by: str | Sequence[str] | None = None,
    focus: str | None = None,
    reference: bool | None = None,
    jobs: int | None = None,
    threads: int | None = None,
    timeout: float | None = None,
    memory: float | None = None,
    scheduler: object = None,
    out: str | Path | None = None,
    save_models: bool | None = None,
    force: bool | None = None,
) -> Results:
    """Test every learner on the same splits of every data set.

    An option that is None takes the suite's value, or else its default.

    Parameters
    ----------
    learners : names such as `"nsk:C=10"` or objects with `fit` and `predict`; a list, or a dict by name.
    data : names, paths or `Dataset` objects; a list, or a dict by name.
    metrics : names, or a dict of `Metric` objects. By default those of the data's task.
    splits : your own (train, test) pairs of bag positions.
    test : external cohorts, as a dict by name, on which every fold's model is also scored. With several data
        sets, a cohort may be a list with a source for each.
    suite : a suite's name or file. The other arguments replace what it says.
    plugins : plugin files.
    protocol : "k-fold" (with 10 `folds`), "leave-one-out", "hold-out" (with a `test_share` of 0.25) or, for
        generators, "fresh" (with 1,000 `test_bags`).
    repeats, seed : how many times to split (once), and from which seed (0).
    tune : choose each learner's settings from its default grid, inside each training fold.
    search_settings, search_seconds, inner_metric, tune_threshold : how every learner is tuned; see `tuned`.
    by : columns of the bags' metadata, for `Results.subgroups`.
    focus : the learner that the verdict is about. Only its pairs are tested.
    reference : add the shipped learners, from their stored results where data and splits match.
    jobs, threads : worker processes (by default one per core), and threads for each.
    timeout, memory : limits for each fold, in seconds and MB.
    scheduler : the address of a Dask scheduler, or a `Client`.
    out : a folder for the store, `scores.csv` and `index.html`. Folds that it holds are not run again.
    save_models : keep each fold's model in `out`, with its instance scores and training curve.
    force : replace files in `out` that are not milbench's own.
    """
    arguments = locals()
    given = {key.name: arguments[key.name] for key in fields(Settings) if arguments[key.name] is not None}
    settings, insisted = dict(given), set(given)
    check_value("The run", "timeout", timeout, POSITIVE, None)
    with imports_limited(timeout):
        registry = registry_for(plugins)
    if suite is not None:
        suite = suite if isinstance(suite, Suite) else read_suite(suite, registry)
        settings = suite.settings | given
        with imports_limited(settings.get("timeout")):
            registry = suite.with_plugins(registry)
        if data is None and protocol is None and splits is None:  # The suite is run as it was meant.
            insisted |= set(suite.settings)
        if learners is None:  # Reference results may stand in for those that are not installed.
            learners = suite.learners if settings.get("reference") else suite.installed_learners(registry)
        test = suite.test if test is None and data is None else test
        data = suite.data if data is None else data
        metrics = metrics or suite.metrics
    if "out" in settings:
        settings["out"] = Path(settings["out"]).expanduser()
    if "scheduler" not in settings:
        prepare()
    learners = [] if learners is None else learners
    data = [] if data is None else data
    cells = suite.cells if suite else {}
    checked = Settings(**settings)
    with imports_limited(checked.timeout):
        plan = make_plan(learners, data, metrics, splits, checked, registry, test, cells)
    refuse_ignored_settings(plan, insisted)
    inputs: list[Any] = [[problem.data, *problem.cohorts.values()] for problem in plan.problems.values()]
    inputs += [[data, test, registry.files, suite.path if suite else None]]
    folder, force = plan.settings.out, plan.settings.force
    if folder is not None:
        check_folder(Path(folder), inputs=inputs, force=force, save_models=plan.settings.save_models)
    with progress_bar(progress) as advance:
        results = Results.of(execute(plan, advance, suite.text if suite else ""))
    if folder is not None:
        write_outputs(results, Path(folder), inputs=inputs, force=force)
    return results
