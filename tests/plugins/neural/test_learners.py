import copy
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import log_loss, roc_auc_score

import milbench

torch = pytest.importorskip("torch")

from milbench_plugins.neural import feed, training  # noqa: E402

NAMES = ["mi-net-instance", "mi-net-bag", "attention", "attention:gated=true"]


@pytest.fixture(scope="module")
def data():
    """Witnesses in features of very different scales, far from 0."""
    drawn = milbench.load("witnesses", bags=200, bag_size=(2, 12), witness_rate=0.2)
    bags = drawn.bags.with_instances(drawn.bags.instances * np.logspace(-4, 5, 10) + 1000)
    return milbench.Dataset(bags, drawn.labels, instance_labels=drawn.instance_labels)


def fit(name, data, **parameters):
    return milbench.learner(name, random_state=0, **parameters).fit(data.bags[:100], data.labels[:100])


@pytest.fixture(scope="module", params=NAMES)
def fitted(request, data):
    return fit(request.param, data)


def test_the_defaults_learn_unscaled_data_and_find_its_witnesses(fitted, data):
    assert fitted.score(data.bags[100:], data.labels[100:]) > 0.9
    scores = np.concatenate(fitted.instance_scores(data.bags[100:]))
    assert roc_auc_score(data.instance_labels[data.bags.offsets[100] :], scores) > 0.97


def test_a_bag_scores_the_same_alone_and_beside_one_500_times_its_size(fitted, data):
    bag = data.bags[0]
    together = fitted.decision_function([np.tile(data.bags[1][0], (500 * len(bag), 1)), bag])
    assert together[1] == pytest.approx(fitted.decision_function([bag])[0], rel=1e-11)


def test_attention_is_on_the_witnesses_and_weighs_the_instance_scores(data):
    learner, bags = fit("attention", data), data.bags[100:]
    weights, scores = learner.attention(bags), learner.instance_scores(bags)
    np.testing.assert_allclose([part.sum() for part in weights], 1)
    np.testing.assert_allclose(list(map(np.dot, weights, scores)), learner.decision_function(bags))
    truths = data.bags.split(data.instance_labels)[100:]
    assert (
        np.mean([truth[part.argmax()] for part, truth in zip(weights, truths, strict=True) if truth.any()])
        > 0.9
    )


@pytest.mark.parametrize("name", NAMES[:3])
def test_several_classes_are_learnt_by_one_network(name):
    rng, codes = np.random.default_rng(0), np.arange(120) % 3
    bags = rng.normal(size=(120, 4, 3))
    bags[np.arange(120), 0, codes] += 8
    labels = np.array(["a", "b", "c"])[codes]
    learner = milbench.learner(name, random_state=0).fit(bags[:90], labels[:90])
    assert learner.score(bags[90:], labels[90:]) > 0.9
    assert learner.instance_scores(bags[:1])[0].shape == (4, 3)
    assert log_loss(labels[90:], learner.predict_proba(bags[90:])) < 0.3


def test_wide_sparse_features_are_learnt():
    rng, labels = np.random.default_rng(0), np.arange(80) % 2
    rows = sparse.random_array((240, 100_000), density=2e-5, rng=rng, format="lil")
    rows[3 * np.flatnonzero(labels), :3] = 1
    bags = milbench.Bags(rows, np.arange(81) * 3)
    learner = milbench.learner("attention", random_state=0).fit(bags[:60], labels[:60])
    assert learner.score(bags[60:], labels[60:]) > 0.9


def test_mapped_bags_are_streamed_and_give_the_same_scores(tmp_path, monkeypatch):
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).normal(size=(120_000, 64)).astype(np.float32))
    rows = np.load(tmp_path / "rows.npy", mmap_mode="r")
    bags, labels = milbench.Bags(rows, np.arange(121) * 1000)[::-1], np.arange(120) % 2
    learner = milbench.learner(
        "attention", hidden=4, attention_width=2, epochs=1, batch_size=2, random_state=0
    )
    held = learner.fit(bags, labels).decision_function(bags)
    monkeypatch.setattr(feed, "KEPT_BYTES", 0)
    bags = milbench.Bags(rows, bags.offsets)[::-1]
    tracemalloc.start()
    streamed = learner.fit(bags, labels).decision_function(bags)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(streamed, held)
    assert peak < rows.nbytes / 2


def test_early_stopping_holds_out_whole_groups_of_training_bags(data, monkeypatch):
    held_out, groups, original = [], np.arange(100) // 5, training.Trainer.fit
    monkeypatch.setattr(
        training.Trainer, "fit", lambda self, bags: held_out.append(bags) or original(self, bags)
    )
    milbench.learner("attention", epochs=1).fit(data.bags[:100], data.labels[:100], groups=groups)
    assert set(np.bincount(groups[held_out[0]])) == {0, 5}


def test_training_on_noise_stops_after_the_patience(data):
    labels = np.random.default_rng(0).permutation(data.labels)
    losses = (
        milbench.learner("mi-net-bag", patience=3, random_state=0).fit(data.bags, labels).held_out_losses_
    )
    assert len(losses) < 15
    assert min(losses[-3:]) > losses[-4] - training.LEAST_GAIN


def test_fits_on_noise_wait_out_the_plateau_and_most_are_marked(data):
    rng, learner = np.random.default_rng(0), milbench.learner("attention", hidden=32, random_state=0)
    fits = [clone(learner).fit(data.bags[:100], rng.permutation(data.labels[:100])) for _ in range(10)]
    marked = [fit for fit in fits if fit.facts_.get("did_not_learn")]
    assert len(marked) >= 8
    assert all(len(fit.held_out_losses_) > training.PLATEAU_EPOCHS for fit in marked)


def test_a_fit_says_how_it_was_trained(fitted):
    curve, watched = fitted.training_curve_, len(fitted.held_out_losses_)
    assert fitted.facts_ == {
        "precision": "float32",
        "gradient_instances": "all",
        "epochs": len(curve),
        "hidden": [128, 128],
    }
    assert curve[-1, 0] < curve[0, 0] / 2
    assert curve[:watched, 1].tolist() == fitted.held_out_losses_
    assert np.isnan(curve[watched:, 1]).all()


def test_probabilities_follow_the_sorted_classes_whichever_is_positive(data):
    labels = np.where(data.labels, "active", "inactive")
    learner = milbench.learner("attention", random_state=0).fit(
        data.bags[:100], labels[:100], positive="active"
    )
    assert log_loss(labels[100:], learner.predict_proba(data.bags[100:])) < 0.25


@pytest.mark.parametrize(("class_weight", "chance"), [(None, 0.2), ("balanced", 0.5), ([1, 12], 0.75)])
def test_where_bags_are_alike_the_chance_is_the_weighted_share_of_the_class(class_weight, chance):
    bags, labels = np.ones((50, 1, 2)), np.arange(50) % 5 == 0
    learner = milbench.learner(
        "mi-net-bag", hidden=2, early_stopping=False, batch_size=50, learning_rate=0.1, weight_decay=0
    ).set_params(class_weight=class_weight, random_state=0)
    assert learner.fit(bags, labels).predict_proba(bags[:1])[0, 1] == pytest.approx(chance, abs=0.02)


def test_a_class_of_one_bag_is_learnt_without_early_stopping():
    bags = np.arange(6.0).reshape(3, 2, 1)
    learner = milbench.learner("attention", random_state=0).fit(bags, [0, 0, 1])
    assert (learner.held_out_losses_, learner.predict(bags).tolist()) == ([], [0, 0, 1])


def test_the_callers_pytorch_settings_change_nothing(data):
    expected = fit("attention", data, epochs=2).decision_function(data.bags)
    state = torch.get_rng_state()
    with torch.no_grad():
        learner = milbench.learner("attention", epochs=2, random_state=0)
        learner.warm_up()
        found = learner.fit(data.bags[:100], data.labels[:100]).decision_function(data.bags)
    np.testing.assert_array_equal(found, expected)
    assert torch.equal(torch.get_rng_state(), state)


def test_divergence_is_an_error_and_not_a_score(data):
    with pytest.raises(FloatingPointError, match="learning_rate"):
        fit("mi-net-bag", data, learning_rate=1e30)


@pytest.mark.parametrize(
    "setting",
    [
        "hidden=[]",
        "hidden=[8,0]",
        "dropout=1",
        "device=gpu",
        "epochs=0",
        "gated=maybe",
        "class_weight=[1,0]",
        "class_weight=equal",
        "gradient_instances=1",
        "precision=half",
    ],
)
def test_a_bad_setting_is_refused_by_name(setting):
    with pytest.raises(milbench.InputError, match=setting.partition("=")[0]):
        milbench.learner(f"attention:{setting}")


def test_a_gpu_that_is_not_there_is_named(data):
    with pytest.raises(milbench.InputError, match="cuda:99"):
        fit("attention", data, device="cuda:99")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("name", [*NAMES, "torch-module"])
def test_a_learner_that_was_fitted_on_a_gpu_scores_alike_on_the_cpu(name, data):
    state = torch.cuda.get_rng_state()
    learner = fit(name, data)
    assert torch.equal(torch.cuda.get_rng_state(), state)
    on_cpu = copy.deepcopy(learner).set_params(device="cpu").decision_function(data.bags)
    np.testing.assert_allclose(learner.decision_function(data.bags), on_cpu, atol=1e-3)
    assert learner.score(data.bags[100:], data.labels[100:]) > 0.9
    assert learner.device_.startswith("cuda: ")
    again = fit(name, data).decision_function(data.bags)
    np.testing.assert_array_equal(again, learner.decision_function(data.bags))
