import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import milbench

torch = pytest.importorskip("torch")

from milbench_plugins.neural import devices, training  # noqa: E402
from milbench_plugins.neural.feed import Feed  # noqa: E402
from milbench_plugins.neural.networks import AttentionNetwork, BagNetwork, InstanceNetwork  # noqa: E402
from milbench_plugins.neural.sampling import Sampler  # noqa: E402

CPU = torch.device("cpu")
DATA = milbench.load(
    "slides", bags=70, patients=70, bag_size=(300, 500), dims=12, tissues=3, witness_rate=0.03
)


def sampled(kind, focus):
    """A network's output for a whole bag, and for each of 300 samples of it."""
    torch.manual_seed(0)
    network = kind[0](12, 1, [8], 0, *kind[1:])
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.6)
    feed, first = Feed(DATA.bags, np.copy, torch.float32, CPU), np.arange(1)
    sampler = Sampler(feed, None, focus, np.random.default_rng(0))
    sampler.is_focusing = True
    batches = [sampler.batch(first, network) for _ in range(300)]
    assert {len(batch.instances) for batch in batches} == {focus}
    return network(feed.batch(first)).item(), np.array([network(batch).item() for batch in batches])


def test_the_sample_that_carries_the_gradient_gives_the_bags_attention_output_on_average():
    whole, outputs = sampled((AttentionNetwork, 4, False), 128)
    assert outputs.mean() == pytest.approx(whole, abs=4 * outputs.std() / np.sqrt(300))


@pytest.mark.parametrize("kind", [InstanceNetwork, BagNetwork])
def test_the_sample_holds_the_instances_that_give_the_maxima(kind):
    whole, outputs = sampled((kind,), 16)
    np.testing.assert_allclose(outputs, whole, rtol=1e-5)


@pytest.mark.parametrize("name", ["mi-net-instance", "mi-net-bag", "attention"])
def test_large_bags_are_learnt_by_the_quick_ways_which_are_recorded(name):
    learner = milbench.learner(name, hidden=32, epochs=25, batch_size=8, learning_rate=0.01, random_state=0)
    learner.fit(DATA.bags[:50], DATA.labels[:50])
    assert roc_auc_score(DATA.labels[50:], learner.decision_function(DATA.bags[50:])) > 0.95
    assert learner.facts_["gradient_instances"] == 256
    assert learner.facts_["precision"] == (
        "bfloat16" if devices.has_bfloat16(devices.find_device("auto")) else "float32"
    )


@pytest.mark.parametrize(
    ("name", "precision", "instances"),
    [
        ("attention:precision=float32,gradient_instances=all", "float32", "all"),
        ("attention:precision=bfloat16,gradient_instances=20", "bfloat16", 20),
        ("torch-module", "float32", "all"),
        ("torch-module:precision=bfloat16", "bfloat16", "all"),
    ],
)
def test_the_quick_ways_are_the_users_to_choose_and_off_for_modules(name, precision, instances):
    facts = milbench.learner(name, epochs=1).fit(DATA.bags[:10], np.arange(10) % 2).facts_
    assert (facts["precision"], facts["gradient_instances"]) == (precision, instances)


def test_a_search_in_large_bags_is_not_given_up_early():
    learner = milbench.learner("attention", hidden=4, attention_width=2, random_state=0)
    learner.fit(np.random.default_rng(0).normal(size=(20, 100, 2)), np.arange(20) % 2)
    assert len(learner.held_out_losses_) >= training.SEARCH_EPOCHS
    assert learner.facts_["did_not_learn"]


@pytest.mark.parametrize("positions", [[0], [0, 1]])
def test_dropout_on_large_bags_has_its_rate_and_leaves_the_kept_bags_whole(positions):
    torch.manual_seed(0)
    feed, positions = Feed(DATA.bags, np.copy, torch.float32, CPU), np.array(positions)
    network = InstanceNetwork(12, 1, [8], 0.25)
    batch = Sampler(feed, None, None, np.random.default_rng(0)).batch(positions, network)
    network(batch)
    given, seen = DATA.bags[positions].instances, batch.instances.numpy()
    assert np.mean(seen == 0) == pytest.approx(0.25, abs=0.05)
    np.testing.assert_allclose(seen[seen != 0], given[seen != 0] / 0.75, rtol=1e-6)
    np.testing.assert_array_equal(feed.batch(positions).instances, given)


def test_attention_learns_survival_from_eighty_slides():
    """The tumour multiplies the hazard by 6, and knowing it gives a c-index of about 0.68."""
    data = milbench.load("slides", bags=280, patients=280, bag_size=160, dims=16, witness_rate=0.1, seed=9)
    rng = np.random.default_rng(9)
    times, events = rng.exponential(np.where(data.labels, 10, 60)), rng.random(280) < 0.8
    targets = milbench.Dataset(data.bags, times, events=events).labels
    learner = milbench.learner("attention", task="survival", random_state=0).fit(data.bags[:80], targets[:80])
    assert learner.facts_["hidden"] == [128]
    assert learner.score(data.bags[80:], targets[80:]) > 0.62
