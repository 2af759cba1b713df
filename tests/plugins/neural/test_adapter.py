import numpy as np
import pytest
from sklearn.base import clone

import milbench
from milbench.learning.contract import OutputError

torch = pytest.importorskip("torch")
nn = torch.nn

DATA = milbench.load("witnesses", bags=80, dims=4, bag_size=(1, 4), witness_rate=0.5, separation=6)


class Best(nn.Module):
    def __init__(self, width, outputs=1, end=lambda logits: logits.amax(dim=-2)):
        super().__init__()
        self.layer, self.end = nn.Linear(width, outputs), end

    def forward(self, bag):
        return self.end(self.layer(bag))


class Lazy(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.unused = nn.LazyLinear(1), nn.Linear(1, 1)

    def forward(self, bags):
        return self.layer(bags).amax(dim=1), "attention"


class Contrary(Best):
    def bag_loss(self, bag, label):
        return nn.functional.binary_cross_entropy_with_logits(self(bag)[0], 1 - label)


def fit(module, bags=DATA.bags, **parameters):
    settings = {"epochs": 6, "learning_rate": 0.05, "random_state": 0} | parameters
    return milbench.learner("torch-module", module=module, **settings).fit(bags, DATA.labels)


@pytest.mark.parametrize(
    ("module", "options"), [(Best, {}), (Best, {"outputs": 2}), (Lazy, {"batch_axis": True})]
)
def test_modules_of_the_usual_shapes_learn(module, options):
    learner = fit(module, **options)
    assert learner.score(DATA.bags, DATA.labels) > 0.9
    assert not hasattr(learner, "instance_scores")


def test_a_built_module_gets_every_column_and_is_left_untrained():
    torch.manual_seed(0)
    module, bags = Best(5), [np.insert(bag, 2, 7, axis=1) for bag in DATA.bags]
    before = module.layer.weight.clone()
    assert fit(module, bags).score(bags, DATA.labels) > 0.9
    assert torch.equal(module.layer.weight, before)


def test_without_scale_a_module_sees_the_data_itself():
    learner = fit(Best, scale=False, epochs=1)
    expected = learner.network_.module(torch.tensor(DATA.bags[0], dtype=torch.float32)).item()
    assert learner.decision_function(DATA.bags[:1])[0] == pytest.approx(expected)


def test_a_modules_own_loss_is_the_one_that_is_minimised():
    assert fit(Contrary, early_stopping=False).score(DATA.bags, DATA.labels) < 0.5


@pytest.mark.parametrize(
    ("end", "cause"),
    [
        (lambda logits: logits, "Pool the instances"),
        (lambda logits: logits.sigmoid().max().view(1), "probabilities"),
        (lambda logits: 0.5, "must return a tensor"),
    ],
)
def test_output_that_is_no_logit_is_refused(end, cause):
    with pytest.raises(OutputError, match=cause):
        fit(Best, end=end)


def test_a_modules_keywords_are_cloned_tuned_and_checked():
    assert clone(milbench.learner("torch-module:width=3")).get_params()["width"] == 3
    tuned = milbench.tuned("torch-module:epochs=1", width=[3, 5], inner_folds=2).fit(DATA.bags, DATA.labels)
    assert tuned.best_learner_.network_.module.layers[0].out_features == tuned.best_params_["width"]
    with pytest.raises(milbench.InputError, match='Did you mean "width"'):
        milbench.learner("torch-module:widht=3")


def test_a_module_runs_from_the_command_line(cli, tmp_path):
    (tmp_path / "nets.py").write_text(
        "from torch import nn\n"
        "class Net(nn.Linear):\n"
        "    def __init__(self, n_features, bias): super().__init__(n_features, 1, bias)\n"
        "    def forward(self, bag): return super().forward(bag).max()\n"
    )
    learner = "torch-module:module=nets:Net,bias=true,epochs=1"
    done = cli("run", "-l", learner, "-d", "witnesses:bags=20", "--folds", 2, "--jobs", 1)
    assert done.returncode == 0, done.stdout + done.stderr


class Wordy(nn.Module):
    """Returns a dict, with a logit for each class."""

    def __init__(self, n_features, n_classes, key="logits"):
        super().__init__()
        self.attention, self.head, self.key = nn.Linear(n_features, 1), nn.Linear(n_features, n_classes), key

    def forward(self, bag):
        relevance, logits = self.attention(bag).T, self.head(bag)
        return {"A": relevance, "instance_logits": logits, self.key: relevance.softmax(1) @ logits}


def three_classes():
    rng, labels = np.random.default_rng(0), np.arange(60) % 3
    bags = rng.normal(size=(60, 4, 3))
    bags[np.arange(60), 0, labels] += 8
    return bags, labels


def test_a_dict_gives_logits_attention_and_instance_scores_that_agree():
    learner = fit(Wordy)
    weights, scores = learner.attention(DATA.bags), learner.instance_scores(DATA.bags)
    np.testing.assert_allclose(
        list(map(np.dot, weights, scores)), learner.decision_function(DATA.bags), atol=1e-4
    )
    assert learner.score(DATA.bags, DATA.labels) > 0.9
    with pytest.raises(OutputError, match=r"verdict.* Call the bag's output"):
        fit(Wordy, key="verdict")


def test_the_second_item_of_a_tuple_is_attention_only_if_it_is_weights():
    weighing = fit(Best, epochs=1, end=lambda logits: (logits.amax(), logits.softmax(0)))
    assert [len(part) for part in weighing.attention(DATA.bags)] == DATA.bags.sizes.tolist()
    assert not hasattr(fit(Best, epochs=1, end=lambda logits: (logits.amax(), logits)), "attention")


@pytest.mark.parametrize(("module", "networks"), [(Wordy, 1), (Best, 3)])
def test_many_classes_train_one_network_where_the_module_has_a_logit_for_each(module, networks):
    bags, labels = three_classes()
    learner = milbench.learner("torch-module", module=module, epochs=6, learning_rate=0.05, random_state=0)
    assert learner.fit(bags, labels).score(bags, labels) > 0.9
    assert (len(learner.per_class_) or 1) == networks
    np.testing.assert_allclose(learner.predict_proba(bags).sum(axis=1), 1)


class Leftmost(nn.Module):
    def __init__(self, n_features):
        super().__init__()
        self.layer = nn.Linear(n_features, 1)

    def forward(self, bag, coords):
        assert coords.min() >= 5000
        return self.layer(bag[coords[:, 0].argmin()])


def test_a_module_gets_each_instances_own_coordinates_unscaled_or_says_that_there_are_none():
    rng = np.random.default_rng(0)
    rows, places = rng.normal(size=(80, 5, 1)), rng.uniform(5000, 9000, (80, 5, 2))
    labels = rows[np.arange(80), places[:, :, 0].argmin(axis=1), 0] > 0
    bags = milbench.Dataset(rows, labels, coordinates=places).bags
    learner = milbench.learner("torch-module", module=Leftmost, epochs=8, learning_rate=0.1, random_state=0)
    assert learner.fit(bags, labels).score(bags[::-1], labels[::-1]) > 0.9
    places[3, 1] = np.nan
    with pytest.raises(milbench.InputError, match="some are missing"):
        learner.predict(milbench.Dataset(rows, labels, coordinates=places).bags)
    with pytest.raises(milbench.InputError, match="needs each instance's coordinates"):
        learner.predict(rows)


def test_a_cap_limits_the_instances_of_a_training_step_and_not_those_of_a_prediction():
    sizes = {True: set(), False: set()}

    def noting(logits):
        sizes[torch.is_grad_enabled()].add(len(logits))
        return logits.amax()

    fit(Best, end=noting, max_instances=2, epochs=1)
    assert (max(sizes[True]), max(sizes[False])) == (2, 4)
