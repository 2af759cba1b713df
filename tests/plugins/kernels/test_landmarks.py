"""The forms that large data gets, against the exact ones."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

import milbench
from milbench.toolkit.distances import minimal_distances
from milbench.toolkit.landmarks import fair_shares, spread_rows
from milbench_plugins.kernels import comparing, mi_graph, neighbours, nsk

every_learner = pytest.mark.parametrize(
    "name", ["nsk", "mi-graph", "mind", "miles", "citation-knn", "bag-stats"]
)
DATA = milbench.load("witnesses", bags=260, dims=3, bag_size=(1, 12), witness_rate=0.3, seed=2)


def scores(name, bags=DATA.bags, count=60, **settings):
    model = milbench.learner(name, **settings).fit(bags[:count], DATA.labels[:count])
    return model.decision_function(bags[count:])


@every_learner
def test_with_a_landmark_for_every_instance_the_scores_are_the_exact_ones(name):
    np.testing.assert_allclose(scores(name, count=30, landmarks=4000), scores(name, count=30), atol=0.02)


@every_learner
def test_with_fewer_landmarks_bags_are_ranked_about_as_well(name):
    exact, approximate = (
        roc_auc_score(DATA.labels[100:], scores(name, count=100, landmarks=n)) for n in ("all", 200)
    )
    assert approximate > exact - 0.02


@pytest.mark.parametrize("name", ["nsk", "mi-graph", "mind", "miles", "citation-knn"])
def test_large_data_gets_landmarks_and_a_note_unless_all_are_asked_for(name, monkeypatch):
    monkeypatch.setattr(comparing, "EXACT_INSTANCES", 100)
    automatic, exact = (
        milbench.learner(name, landmarks=form).fit(DATA.bags[:30], DATA.labels[:30])
        for form in ("auto", "all")
    )
    assert "landmarks=all" in automatic.notes_[-1]
    assert exact.notes_ == []


@every_learner
def test_with_landmarks_a_score_depends_on_no_storage_order_or_company(name, monkeypatch):
    for module in (nsk, mi_graph):
        monkeypatch.setattr(module, "SMALL_BAG", 5)
    model = milbench.learner(name, landmarks=40).fit(DATA.bags[:60], DATA.labels[:60])
    together = model.decision_function(DATA.bags[60:70])
    monkeypatch.setattr(comparing, "_PIECE_ROWS", 5)
    alone = [model.decision_function([sparse.csr_array(bag[::-1])])[0] for bag in DATA.bags[60:70]]
    np.testing.assert_allclose(alone, together, atol=1e-7)


@every_learner
def test_landmarks_take_sparse_bags_and_tuning(name):
    bags = [
        sparse.csr_array(np.hstack([bag, np.eye(len(bag), 600, at)])) for at, bag in enumerate(DATA.bags[:70])
    ]
    grid = {"references": [1, 3]} if name == "citation-knn" else {"C": [1, 10]}
    model = milbench.tuned(f"{name}:landmarks=64", **grid).fit(bags[:50], DATA.labels[:50])
    assert len(model.inner_scores_) == 2
    assert model.score(bags[:50], DATA.labels[:50]) > 0.7


@pytest.mark.parametrize("name", ["nsk", "mi-graph"])
def test_a_huge_new_bag_is_measured_on_a_sample(name, monkeypatch):
    bag = np.random.default_rng(0).normal(size=(1500, 3))
    model = milbench.learner(name).fit(DATA.bags[:60], DATA.labels[:60])
    exact = model.decision_function([bag])
    monkeypatch.setattr(nsk, "EXACT_INSTANCES", 1000)
    for module in (nsk, mi_graph):
        monkeypatch.setattr(module, "SAMPLE_OF_HUGE_BAG", 500)
    assert 0 < abs(model.decision_function([bag]) - exact) < 0.15


@pytest.mark.parametrize("name", ["nsk", "miles"])
def test_a_huge_training_bag_is_never_copied_whole(name):
    rows = np.random.default_rng(0).standard_normal((300_000, 64), dtype=np.float32)
    bags = milbench.Bags(rows, [*range(0, 100, 10), len(rows)])
    tracemalloc.start()
    milbench.learner(name, landmarks=16).fit(bags, np.arange(10) % 2).predict(bags)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 2


def test_the_forest_finds_most_nearest_bags_and_understates_no_distance():
    forest = neighbours.grown_forest(DATA.bags.instances, 200, np.random.default_rng(0))
    found = neighbours.nearest_bags(DATA.bags, DATA.bags, forest, 8).toarray()
    exact = minimal_distances(DATA.bags) + 1
    assert (found > exact - 1e-9)[found > 0].all()
    nearest = exact <= np.sort(exact)[:, 3, None]
    assert np.isclose(found, exact)[nearest].mean() > 0.95


def test_landmarks_cover_a_rare_kind_of_row():
    rows = np.random.default_rng(0).normal(size=(256, 2))
    rows[7] = 50
    assert 7 in spread_rows(rows, 32, np.random.default_rng(0))


@given(st.lists(st.integers(1, 30), min_size=1, max_size=8), st.integers(8, 100))
def test_fair_shares_have_the_greatest_limit_that_fits(sizes, total):
    limit = max(limit for limit in range(1, 31) if np.minimum(sizes, limit).sum() <= total)
    assert fair_shares(np.array(sizes), total).tolist() == np.minimum(sizes, limit).tolist()


def test_what_the_landmarks_miss_of_a_bag_is_slack_as_it_is_in_the_exact_kernel():
    bags, labels = DATA.bags[:60], DATA.labels[:60]
    model = milbench.learner("mi-graph", landmarks=8).fit(bags, labels)
    table = model.describe_training(bags)
    gram = table @ table.T
    assert gram.diagonal().mean() < 0.9
    np.fill_diagonal(gram, 1)
    svm = SVC(kernel="precomputed", C=10, tol=1e-6).fit(gram, labels)
    expected = svm.decision_function(table @ table.T)
    np.testing.assert_allclose(model.decision_function(bags), expected, atol=1e-3)
