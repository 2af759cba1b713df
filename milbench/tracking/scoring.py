"""Runs a suite in one build, for `diff --commits`: `python -m milbench.tracking.scoring SUITE FOLDER`."""

import sys
from dataclasses import replace
from pathlib import Path

from milbench.errors import InputError
from milbench.execution.execute import execute
from milbench.execution.processes import prepare
from milbench.planning.choices import Choice
from milbench.planning.plan import make_plan
from milbench.planning.settings import Settings
from milbench.planning.suite import read_suite
from milbench.registry import Registry, registry_for
from milbench.results.records import Run


def run_for_scores(
    suite_file: str, out: Path | None, learner: str | None = None, data: str | None = None
) -> Run:
    """The suite, or one of its learners on one data set. Learners that this build lacks are left out."""
    registry = registry_for()
    suite = read_suite(suite_file, registry)
    registry = suite.with_plugins(registry)
    if registry.failures:
        raise InputError(
            " ".join(f"The plugin {name} failed to load: {why}" for name, why in registry.failures.items())
        )
    learners = [
        choice for choice in suite.learners if learner in (None, choice.label) and is_here(choice, registry)
    ]
    if learner is not None and not suite.learners:
        learners = [Choice.from_spec(learner)]
    datasets = [choice for choice in suite.data if data in (None, choice.label)]
    settings = replace(Settings(**suite.settings), out=out, reference=False, focus=None, save_models=False)
    cohorts = suite.test if data is None else None
    plan = make_plan(learners, datasets, suite.metrics, None, settings, registry, cohorts)
    return execute(plan, lambda *_: None)


def is_here(choice: Choice, registry: Registry) -> bool:
    """False for a name that came with a later commit, or whose optional library is not installed."""
    if entry := registry.find(choice.name, "learner"):
        return not entry.missing
    return ":" in choice.name or "folder" in choice.parameters


if __name__ == "__main__":
    prepare()
    try:
        run_for_scores(sys.argv[1], Path(sys.argv[2]))
    except InputError as error:
        sys.exit(str(error))
