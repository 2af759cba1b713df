import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from milbench import Fold
from milbench.metrics import measure_each
from milbench.registry import registry_for
from milbench_plugins.tasks.survival import survival_targets

METRICS = {entry.name: entry.load() for entry in registry_for().entries("metric")}


@given(st.integers(0, 9999), st.sampled_from([2, 4]))
def test_metrics_agree_with_scikit_learn_ties_included(seed, classes):
    rng = np.random.default_rng(seed)
    labels = np.r_[np.arange(classes), rng.integers(classes, size=15)]
    predictions = rng.integers(classes, size=len(labels))
    scores = rng.integers(4, size=len(labels) if classes == 2 else (len(labels), classes)) * 1.0
    truth = labels if classes == 2 else np.eye(classes)[labels]
    instance_labels, instance_scores = np.arange(40) % 2, rng.normal(size=40)
    values = measure_each(
        Fold(labels, predictions, scores, classes, instance_labels, instance_scores), METRICS
    )
    expected = {
        "accuracy": sk.accuracy_score(labels, predictions),
        "balanced_accuracy": sk.balanced_accuracy_score(labels, predictions),
        "f1": sk.f1_score(labels, predictions, average="binary" if classes == 2 else "macro"),
        "mcc": sk.matthews_corrcoef(labels, predictions),
        "auc": sk.roc_auc_score(truth, scores),
        "average_precision": sk.average_precision_score(truth, scores),
        "instance_auc": sk.roc_auc_score(instance_labels, instance_scores),
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected)


def test_auc_is_never_made_from_hard_labels():
    values = measure_each(Fold(np.array([0, 1]), np.array([0, 1])), METRICS)
    assert values["accuracy"] == 1
    assert math.isnan(values["auc"])


def test_a_fold_with_one_class_has_only_the_metrics_of_that_class():
    values = measure_each(Fold(np.array([0, 0]), np.array([0, 1]), np.array([-1.0, 1.0])), METRICS)
    assert {name: value for name, value in values.items() if not math.isnan(value)} == {
        "accuracy": 0.5,
        "specificity": 0.5,
    }


@settings(max_examples=40)
@given(st.integers(0, 9999), st.sampled_from([2, 3]), st.sampled_from([4, 300]))
def test_weights_give_what_repeating_the_bags_gives(seed, classes, bags):
    """Few bags leave resamples with one class or one value, and many make the c-index count in halves."""
    rng = np.random.default_rng(seed)
    labels, predictions, times = rng.integers(classes, size=(3, bags))
    scores, chances = rng.integers(5, size=(bags, classes)) / 10, rng.dirichlet(np.ones(classes), bags)
    weights = rng.multinomial(bags, np.ones(bags) / bags, 3)
    for task, targets, answers in (
        ("classification", labels, predictions),
        ("ordinal", labels, predictions),
        ("regression", labels / 10, scores[:, 0]),
        ("survival", survival_targets(times, labels > 0), scores[:, 0]),
    ):
        columns = targets, answers, scores[:, 0] if classes == 2 else scores
        whole, *resamples = (
            Fold(*(column[rows] for column in columns), classes, probabilities=chances[rows], task=task)
            for rows in (np.repeat(np.arange(bags), counts) for counts in [1, *weights])
        )
        for name, metric in METRICS.items():
            if metric.weighted and metric.applies_to(task):
                expected = pytest.approx(list(map(metric.measure, resamples)), nan_ok=True)
                assert metric.weighted(whole, weights * 1.0).tolist() == expected, name


@pytest.mark.parametrize("distinct_times", [1, 3, 50, 10**6])
def test_the_c_index_of_many_bags_is_the_count_of_all_pairs(distinct_times):
    rng = np.random.default_rng(0)
    times, risks, seen = (
        rng.integers(distinct_times, size=700),
        rng.integers(40, size=700),
        rng.random(700) < 0.6,
    )
    known = seen[:, None] & ((times[:, None] < times) | ((times[:, None] == times) & ~seen))
    expected = np.mean((1 + np.sign(risks[:, None] - risks)[known]) / 2)
    fold = Fold(survival_targets(times, seen), risks * 1.0, n_classes=0, task="survival")
    assert METRICS["c_index"].measure(fold) == pytest.approx(expected)
