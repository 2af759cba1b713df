"""One set of results from several runs, which tested other learners on the same splits of the same data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from milbench.data.splits import Split
from milbench.errors import InputError
from milbench.metrics import Metric
from milbench.phrases import listed
from milbench.results.records import DataSummary, Record, Run
from milbench.results.scoring import rescored

_KEPT_ON_REQUEST = ("coordinates", "instance_ids", "slides", "units", "groups", "fingerprints")


def joined(runs: Sequence[tuple[str, Run]]) -> Run:
    """Each run comes with a name for messages. Data is matched by content, and named as in the first."""
    (first_name, first), metrics = runs[0], _all_metrics(runs)
    datasets, records = dict(first.datasets), {name: list[Record]() for name in first.datasets}
    for name, run in runs:
        missing = {key: metric for key, metric in metrics.items() if key not in run.metrics}
        run = replace(run, records=rescored(run, missing))
        for dataset, theirs in _paired_datasets(first_name, first, name, run).items():
            datasets[dataset] = _completed(datasets[dataset], run.datasets[theirs])
            records[dataset] += [replace(r, dataset=dataset) for r in run.records if r.dataset == theirs]
    provenance = first.provenance | {
        "joined": [{"source": name, "learners": run.learners} | run.provenance for name, run in runs],
        "swept": {key: value for _, run in runs for key, value in run.provenance.get("swept", {}).items()},
    }
    in_order = [record for group in records.values() for record in group]
    return Run.of_records(in_order, datasets, _all_learners(runs), metrics, provenance)


def _same_splits(ours: Sequence[Split], theirs: Sequence[Split]) -> bool:
    return len(ours) == len(theirs) and all(
        (a.repeat, a.fold) == (b.repeat, b.fold)
        and np.array_equal(a.test, b.test)
        and np.array_equal(np.sort(a.train), np.sort(b.train))
        for a, b in zip(ours, theirs, strict=True)
    )


def _all_learners(runs: Sequence[tuple[str, Run]]) -> list[str]:
    sources: dict[str, str] = {}
    for name, run in runs:
        for learner in run.learners:
            if learner in sources:
                raise InputError(
                    f'{sources[learner]} and {name} both have a learner called "{learner}". Run one of them '
                    "again without it, or with another name for it: stored folds are not fitted again."
                )
            sources[learner] = name
    return list(sources)


def _all_metrics(runs: Sequence[tuple[str, Run]]) -> dict[str, Metric]:
    metrics: dict[str, Metric] = {}
    for name, run in runs:
        for key, metric in run.metrics.items():
            if metrics.setdefault(key, metric).higher_is_better != metric.higher_is_better:
                raise InputError(f'"{key}" is another metric in {name} than in the other runs. Rename one.')
    return metrics


def _paired_datasets(first_name: str, first: Run, name: str, run: Run) -> dict[str, str]:
    """For each data set of the first run, what the other calls it."""
    cannot, unpaired, pairs = f"{first_name} and {name} cannot be joined:", list(run.datasets), {}
    for dataset, data in first.datasets.items():
        same = [other for other in unpaired if run.datasets[other].digest == data.digest]
        if not same and dataset in run.datasets:
            raise InputError(
                f"{cannot} the data of {dataset} differs in its features, labels or groups. "
                "Run both on the same file, with the same options."
            )
        if not same:
            raise InputError(f"{cannot} only the first has the data {dataset}. Run both on the same data.")
        pairs[dataset] = other = dataset if dataset in same else same[0]
        unpaired.remove(other)
        if not _same_splits(first.splits(dataset), run.splits(other)):
            raise InputError(
                f"{cannot} their splits of {dataset} differ. "
                "Run both with the same protocol, folds, repeats and seed."
            )
        if data.cohort_digests != run.datasets[other].cohort_digests:
            raise InputError(f"{cannot} their cohorts for {dataset} differ. Run both with the same test=.")
    if unpaired:
        raise InputError(
            f"{cannot} only the second has the data {listed(unpaired)}. Run both on the same data."
        )
    return pairs


def _completed(ours: DataSummary, theirs: DataSummary) -> DataSummary:
    """With what only the other run kept of the same data."""
    lacking = {name: getattr(theirs, name) for name in _KEPT_ON_REQUEST if getattr(ours, name) is None}
    cohorts = {name: _completed(cohort, theirs.cohorts[name]) for name, cohort in ours.cohorts.items()}
    return replace(ours, bag_data=theirs.bag_data | ours.bag_data, cohorts=cohorts, **lacking)
