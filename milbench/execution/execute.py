"""Runs the folds of a plan that the store does not hold already, and scores them all."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from milbench.data.identity import digest_of
from milbench.data.splits import Split
from milbench.errors import need_module
from milbench.execution import module_settings
from milbench.execution.fold import FoldData, failure
from milbench.execution.jobs import Conditions, Job, Work
from milbench.execution.local import run_locally
from milbench.execution.output import Log
from milbench.execution.packing import Packed, pack
from milbench.execution.provenance import provenance
from milbench.execution.reuse import Needs, Reuse
from milbench.execution.site import Site
from milbench.execution.supervision import Worker
from milbench.learning.capabilities import why_unsuited
from milbench.planning.plan import Plan
from milbench.results.model import Model
from milbench.results.outcome import Outcome
from milbench.results.records import Measured, Place, Record, Run
from milbench.results.scoring import measured
from milbench.results.store import Store, open_store
from milbench.results.stored_runs import FoldKey

Progress = Callable[[int, int, str], None]
"""Called with the folds done, the folds in all, and what ended last."""


def execute(plan: Plan, progress: Progress, suite: str = "") -> Run:
    settings = plan.settings
    if settings.scheduler is not None:
        need_module("distributed", "A Dask scheduler", '".[cluster]"')
    facts = provenance(settings, suite) | {"swept": plan.swept}
    packed = {name: pack(name, learner, settings.threads) for name, learner in plan.learners.items()}
    conditions = Conditions(settings.threads, settings.timeout, settings.memory, plan.plugin_files)
    if not facts["command"]:  # A command has no caller that could have changed a module.
        _refuse_changed_settings(packed, conditions)
    ledger = _Ledger(plan, packed, progress)
    with ExitStack() as stack:
        if settings.out is not None:
            facts |= ledger.keep_in(stack.enter_context(open_store(settings.out)), Log(settings.out), facts)
        _run(plan, packed, conditions, ledger)
    summaries = {name: problem.summary for name, problem in plan.problems.items()}
    return Run.of_records(ledger.records(), summaries, list(plan.learners), plan.metrics, facts)


def _refuse_changed_settings(packed: dict[str, Packed], conditions: Conditions) -> None:
    """Before any fold is reused too: a stored one knows nothing of the change either."""
    for name, learner in packed.items():
        if modules := module_settings.changeable_modules(learner):
            with closing(Site(conditions, {})) as site:
                fresh_snapshot = partial(Worker(site, learner).fresh_settings, modules)
                module_settings.refuse_changed_settings(name, fresh_snapshot)


def _run(plan: Plan, packed: dict[str, Packed], conditions: Conditions, ledger: "_Ledger") -> None:
    if not (jobs := ledger.missing_jobs()):
        return
    problems = {job.dataset: plan.problems[job.dataset] for job in jobs}
    data = {name: FoldData.of(p.data, p.cohorts, ledger.models[name]) for name, p in problems.items()}
    work = Work(packed, data, conditions)
    if plan.settings.scheduler is None:
        run_locally(work, jobs, plan.settings.jobs, ledger.finish)
    else:
        from milbench.execution.cluster import run_on_cluster

        run_on_cluster(work, jobs, plan.settings.scheduler, ledger.finish)


class _Ledger:
    """The folds of one run: those that are done, and those still to do."""

    def __init__(self, plan: Plan, packed: dict[str, Packed], progress: Progress) -> None:
        self._plan, self._packed, self._progress = plan, packed, progress
        self._total = len(plan.learners) * sum(len(problem.splits) for problem in plan.problems.values())
        self._done: dict[Place, Record] = {}
        self._kept_in: tuple[Store, Log] | None = None
        self.models = {
            name: Model.for_data("", problem.data, plan.plugin_files) if plan.settings.save_models else None
            for name, problem in plan.problems.items()
        }
        """By data set, all of a saved model but its learner."""
        self._needs = {
            name: Needs.of(problem.summary, self.models[name]) for name, problem in plan.problems.items()
        }

    def keep_in(self, store: Store, log: Log, facts: dict[str, Any]) -> dict[str, Any]:
        """Store every fold from now on, and take over those that still hold. Returns more provenance."""
        self._kept_in, reuse = (store, log), Reuse(store, self._plan.settings)
        datasets = {
            name: (problem.summary, {self._key(split): split for split in problem.splits})
            for name, problem in self._plan.problems.items()
        }
        keys = {name: learner.key for name, learner in self._packed.items()}
        store.begin_run(keys, datasets, self._plan.metrics, facts)
        to_fit = 0
        for dataset, (_, splits) in datasets.items():
            for learner, key in keys.items():
                jobs = {name: self._job(learner, dataset, split) for name, split in splits.items()}
                wanted = [name for name, job in jobs.items() if job.place not in self._plan.finished]
                found = reuse.find(learner, key, dataset, self._needs[dataset], wanted)
                for name, stored in found.items():
                    store.reuse(jobs[name].place, stored, self._record(jobs[name], stored.outcome))
                if not self._why_skipped(learner, dataset):
                    to_fit += len(wanted) - len(found)
        counts = {"reused": len(self._done), "fitted": to_fit, "from_reference": len(self._plan.finished)}
        account = {"reuse": counts | {"reasons": reuse.reasons()}}
        store.annotate(account)
        return account

    def missing_jobs(self) -> list[Job]:
        """What cannot run is recorded as skipped or failed at once."""
        jobs = []
        for learner in self._plan.learners:
            runnable = []
            for dataset, problem in self._plan.problems.items():
                reason = self._why_skipped(learner, dataset)
                for split in problem.splits:
                    if Place.of(dataset, learner, split) in self._done:
                        continue
                    job = self._job(learner, dataset, split)
                    if known := self._plan.finished.get(job.place):
                        self.finish(job, known)
                    elif reason:
                        self.finish(job, Outcome("skipped", reason))
                    else:
                        runnable.append(job)
            if runnable and (error := self._install(learner)):
                for job in runnable:
                    self.finish(job, failure(error))
            else:
                jobs += runnable
        self._progress(len(self._done), self._total, "")
        return jobs

    def _job(self, learner: str, dataset: str, split: Split) -> Job:
        return Job(learner, dataset, split, seed=int(digest_of(self._identity(split))[:7], 16))

    def _why_skipped(self, learner: str, dataset: str) -> str | None:
        data = self._plan.problems[dataset].data
        _, _, side = data.bags.storage
        return why_unsuited(
            self._plan.learners[learner], data.rules, data.bags.is_sparse, "coordinates" in side
        )

    def _install(self, learner: str) -> Exception | None:
        """Let a learner of another environment build that, once and outside every limit."""
        if self._packed[learner].measures_itself and self._plan.settings.scheduler is None:
            try:
                self._plan.learners[learner].install_requirements()
            except Exception as error:
                return error
        return None

    def finish(self, job: Job, outcome: Outcome) -> None:
        needs = self._needs[job.dataset]
        needs.note_in(outcome)
        values = self._record(job, outcome)
        if self._kept_in is not None:
            store, log = self._kept_in
            key = FoldKey(self._packed[job.learner].key, needs.digest, self._key(job.split))
            store.add(job.place, key, outcome, values)
            log.add(job, outcome.output)
            outcome.output = ""
        outcome.code = b""
        self._progress(len(self._done), self._total, f"{job.learner} on {job.dataset}")

    def records(self) -> list[Record]:
        return [
            self._done[Place.of(dataset, learner, split)]
            for dataset, problem in self._plan.problems.items()
            for learner in self._plan.learners
            for split in problem.splits
        ]

    def _record(self, job: Job, outcome: Outcome) -> Measured:
        problem = self._plan.problems[job.dataset]
        values = measured(problem.summary, job.split, outcome, self._plan.metrics, problem.data.concept)
        self._done[job.place] = Record.scored(job.dataset, job.learner, job.split, outcome, values)
        return values

    def _identity(self, split: Split) -> str:
        """Which fold this is. Neither the learner nor when or where it runs is any part of that."""
        return f"{self._plan.settings.seed} {split.repeat} {split.fold}"

    def _key(self, split: Split) -> str:
        left_out = [] if split.left_out is None else [split.left_out]
        return digest_of(self._identity(split), split.test, split.chosen_train, *left_out)
