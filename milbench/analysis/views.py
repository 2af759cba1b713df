"""The same predictions as another run: by patient, for some of the bags, or with data sets as the rivals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from milbench.analysis.keeping import kept
from milbench.analysis.pooling import PER_BAG, pool, pooled_answers
from milbench.analysis.resampling import reads_only_bags
from milbench.analysis.trials import trials_of
from milbench.arrays import Array
from milbench.data.splits import Split
from milbench.errors import InputError
from milbench.metrics import measure_each
from milbench.results.records import DataSummary, Record, Run
from milbench.results.scoring import fold_of


def _rescored(run: Run, data: DataSummary, record: Record, split: Split, **arrays: Array | None) -> Record:
    """The record with other answers for other test bags. Metrics of instances and boxes do not carry over."""
    if record.outcome.status != "ok":
        return replace(record, split=split)
    outcome = replace(record.outcome, instance_scores=None, arrays={}, cohorts={}, **arrays)  # type: ignore[arg-type]
    metrics = {name: metric for name, metric in run.metrics.items() if reads_only_bags(metric)}
    values = measure_each(fold_of(data, split.test, outcome), metrics)
    return Record(
        record.dataset,
        record.learner,
        split,
        outcome,
        {k: v for k, v in values.items() if not isinstance(v, str)},
    )


@kept
def by_group(run: Run) -> Run:
    """With a prediction for each group, from the mean of its bags' scores. Data with no groups is left."""
    if all(data.groups is None for data in run.datasets.values()):
        raise InputError('level="group" needs data with groups. Load it with group=, naming the patients.')
    datasets = {name: _groups_as_bags(name, data) for name, data in run.datasets.items()}
    records = []
    for record in run.records:
        groups, data = run.datasets[record.dataset].groups, datasets[record.dataset]
        if groups is None:
            records.append(record)
            continue
        tested, owners = np.unique(groups[record.split.test], return_inverse=True)
        trained = np.unique(groups[record.split.train])
        split = Split(record.split.repeat, record.split.fold, tested, len(data.labels), trained)
        answers = {}
        if record.outcome.status == "ok":
            answers = pooled_answers([record.outcome], owners, data.task, len(data.classes))
        records.append(_rescored(run, data, record, split, **answers))
    return Run(records, datasets, run.learners, run.metrics, run.provenance)


def _groups_as_bags(name: str, data: DataSummary) -> DataSummary:
    if data.groups is None:
        return data
    first = np.unique(data.groups, return_index=True)[1]
    labels = data.labels[first]
    if (labels[data.groups] != data.labels).any():
        if len(data.classes) != 2:
            raise InputError(f"In {name}, bags of one group differ in their labels, so the group has none.")
        # A group follows its bags as a bag follows its instances.
        labels = (np.bincount(data.groups, data.labels) > 0).astype(np.int64)
    return DataSummary(
        data.digest,
        data.protocol,
        labels,
        data.classes,
        np.arange(len(first) + 1),
        data.n_features,
        task=data.task,
        units=None if data.units is None else data.units[first],
        fingerprints=None if data.fingerprints is None else data.fingerprints[first],
        family=data.family,
    )


def of_bags(run: Run, dataset: str, chosen: Array) -> Run:
    """One data set's results for the bags that are marked in `chosen`.

    A fold holds too few of them to be scored alone, so each repeat's folds are pooled into one test set.
    """
    (trials,) = (trials for trials in trials_of(run) if trials.name == dataset)
    records = []
    for row in trials.records:
        for together in _pooled_folds(row, trials.has_one_test_set):
            first = together[0]
            test = np.concatenate([record.split.test for record in together])
            held = np.flatnonzero(chosen[test])
            held = held[np.argsort(test[held])]
            if not len(held):
                continue
            split = replace(first.split, test=test[held], chosen_train=first.split.train)
            if failed := [record for record in together if record.outcome.status != "ok"]:
                records.append(replace(failed[0], split=split))
                continue
            outcome = pool([(record.split.test, record.outcome) for record in together])[1]
            arrays = {name: getattr(outcome, name) for name in PER_BAG}
            arrays = {name: None if array is None else array[held] for name, array in arrays.items()}
            records.append(_rescored(run, trials.data, first, split, **arrays))
    return Run(records, {dataset: trials.data}, run.learners, run.metrics, run.provenance)


def _pooled_folds(records: Sequence[Record], has_one_test_set: bool) -> Iterator[list[Record]]:
    if has_one_test_set:
        yield from ([record] for record in records)
        return
    by_repeat = defaultdict(list)
    for record in records:
        by_repeat[record.split.repeat].append(record)
    yield from by_repeat.values()


@kept
def datasets_as_rivals(run: Run) -> list[Run]:
    """For each set of data sets with the same bags and folds, a run in which they take the learners' place.

    Its data sets are named after the learners.
    """
    alike = defaultdict(list)
    for trials in trials_of(run):
        if trials.data.bag_ids is not None:
            folds = tuple(split.test.tobytes() for split in trials.splits)
            alike[tuple(trials.data.bag_ids), trials.data.labels.tobytes(), folds].append(trials)
    return [
        Run(
            [
                replace(r, dataset=r.learner, learner=trials.name)
                for trials in rivals
                for row in trials.records
                for r in row
            ],
            dict.fromkeys(run.learners, rivals[0].data),
            [trials.name for trials in rivals],
            run.metrics,
            {},
        )
        for rivals in alike.values()
        if len(rivals) > 1
    ]
