"""One side of a comparison in turns: a process in one build, which times the folds that it is asked for.

Each request and each reply is a line of JSON. The other end is `turns.py`, which may be of a later version,
so fields can be added and never changed.
"""

import json
import os
import sys
from dataclasses import replace
from functools import cache
from typing import Any

from threadpoolctl import threadpool_limits

from milbench.execution.fold import FoldData, run_fold
from milbench.learning.contract import unfitted_copy
from milbench.planning.plan import Plan, make_plan
from milbench.planning.settings import Settings
from milbench.planning.suite import read_suite
from milbench.registry import registry_for


@cache
def _prepared(suite_file: str | None, learner: str, data: str, folds: int) -> tuple[Plan, FoldData]:
    """With a suite, the learner and the data are labels in it, or else names."""
    registry, settings = registry_for(), Settings(folds=folds)
    learners: dict[str, Any] = {learner: learner}
    datasets: dict[str, Any] = {data: data}
    if suite_file is not None:
        suite = read_suite(suite_file, registry)
        registry = suite.with_plugins(registry)
        settings = replace(Settings(**suite.settings), reference=False, focus=None)
        learners |= {choice.label: choice for choice in suite.learners if choice.label == learner}
        datasets |= {choice.label: choice for choice in suite.data if choice.label == data}
    plan = make_plan(learners, datasets, None, None, settings, registry)
    getattr(plan.learners[learner], "warm_up", lambda: None)()
    return plan, FoldData.of(plan.problems[data].data)


def _timed(request: dict[str, Any]) -> dict[str, Any]:
    plan, data = _prepared(request["suite"], request["learner"], request["data"], request["folds"])
    splits = plan.problems[request["data"]].splits
    number = request["turn"] % len(splits)
    outcome = run_fold(unfitted_copy(plan.learners[request["learner"]]), data, splits[number], number)
    if outcome.status != "ok":
        return {"error": outcome.message}
    if sys.platform == "linux":  # Only there does the wall clock stop while a fold waits for a core.
        return {"fit_seconds": outcome.fit_seconds, "predict_seconds": outcome.predict_seconds}
    return {"cpu_seconds": outcome.cpu_seconds}


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1, encoding="ascii")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # what learners print
    threadpool_limits(1)
    for line in sys.stdin:
        try:
            reply = _timed(json.loads(line))
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        replies.write(f"{json.dumps(reply)}\n")


if __name__ == "__main__":
    main()
