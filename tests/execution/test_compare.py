import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import GroupKFold, cross_val_predict

import milbench
from milbench import InputError
from milbench.planning.suite import read_suite
from milbench.registry import registry_for

DATA = "witnesses:bags=30,dims=3,bag_size=4"


class Spy:
    """Defined at the top of a test module, which no worker can import."""

    random_state = None

    def fit(self, bags, labels, groups=None):
        self.notes_ = [repr(([int(bag[0, 0]) for bag in bags], groups.tolist(), self.random_state))]

    def predict(self, bags):
        return [1] * len(bags)


def test_predictions_equal_scikit_learns_on_the_same_splits():
    data = milbench.load("musk1")
    splits = list(GroupKFold(3).split(data.labels, groups=np.arange(92) % 7))
    results = milbench.compare(["nsk:C=3"], [data], splits=splits)
    expected = cross_val_predict(milbench.learner("nsk", C=3), data.bags, data.labels, cv=splits)
    assert results.predictions.sort_values("bag").prediction.tolist() == expected.tolist()
    documented = {
        "dataset",
        "learner",
        "repeat",
        "fold",
        "cohort",
        "bag",
        "bag_id",
        "label",
        "prediction",
        "score",
    }
    assert set(results.predictions) == documented
    assert results.scores[["dataset", "learner", "fold"]].values.tolist() == [
        ["musk1", "nsk:C=3", n] for n in range(3)
    ]


def test_fit_gets_training_bags_with_their_groups_and_a_seed_of_the_folds_own():
    data = milbench.Dataset(np.arange(12.0).reshape(12, 1, 1), [0, 1] * 6, groups=list("aabbccddeeff"))
    seeds = set()
    for record in milbench.compare(Spy(), data, folds=3).records:
        bags, groups, seed = eval(record.outcome.message)
        assert sorted(bags + record.split.test.tolist()) == list(range(12))
        assert groups == [bag // 2 for bag in bags]
        seeds.add(seed)
    assert len(seeds - {None}) == 3


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({"folds": 3, "repeats": 2}, [(20, 10)] * 6),
        ({"protocol": "leave-one-out"}, [(28, 1)] * 30),
        ({"protocol": "hold-out", "test_share": 0.2, "repeats": 2}, [(24, 6)] * 2),
        ({"protocol": "fresh", "test_bags": 100, "repeats": 3}, [(30, 100)] * 3),
    ],
)
def test_each_protocol_has_its_sizes(options, sizes):
    records = milbench.compare("majority", DATA, **options).records
    assert [(len(record.split.train), len(record.outcome.predictions)) for record in records] == sizes


def test_a_fresh_sample_has_the_same_concept():
    metrics = ["accuracy", "exact_error", "instance_auc"]
    row = milbench.compare(
        "blum-kalai", "boxes:bags=500", protocol="fresh", test_bags=5000, metrics=metrics
    ).scores
    assert 1 - row.accuracy[0] == pytest.approx(row.exact_error[0], abs=0.015)
    assert row.instance_auc[0] > 0.95


def test_sparse_data_is_skipped_with_the_reason_by_learners_that_need_it_dense():
    dense = milbench.load(DATA)
    data = milbench.Dataset(dense.bags.with_instances(sparse.csr_array(dense.bags.instances)), dense.labels)
    results = milbench.compare(["sil", "auer"], data, folds=2)
    assert results.scores.status.tolist() == ["ok", "ok", "skipped", "skipped"]
    assert "sparse" in results.scores.message[2]
    assert not results.failed


def test_missing_values_are_filled_from_the_training_bags_alone():
    class First:
        def fit(self, bags, labels):
            pass

        def decision_function(self, bags):
            return [bag[0, 0] for bag in bags]

        def predict(self, bags):
            return [0] * len(bags)

    data = milbench.Dataset(np.reshape([1, 3, np.nan, 1000], (4, 1, 1)), [0, 1, 0, 1], impute="mean")
    assert milbench.compare(First, data, splits=[([0, 1], [2, 3])]).predictions.score.tolist() == [2, 1000]


def test_a_plain_two_class_learner_gets_one_against_the_rest():
    class Nearest:
        def fit(self, bags, labels):
            assert set(labels) == {0, 1}
            self.centre = bags[labels == 1].instances.mean()

        def predict(self, bags):
            return [abs(bag.mean() - self.centre) < 2 for bag in bags]

    labels = np.arange(18) % 3
    data = milbench.Dataset(
        np.random.default_rng(0).normal(size=(18, 9, 2)) + 5 * labels[:, None, None], labels
    )
    scores = milbench.compare(Nearest, data, folds=2).scores
    assert scores.accuracy.tolist() == [1, 1]
    assert scores.auc.isna().all()


def suite_from(tmp_path, text):
    (tmp_path / "mine.toml").write_bytes(text.encode())
    return read_suite(tmp_path / "mine.toml", registry_for())


def test_a_suite_sweeps_every_combination(tmp_path):
    suite = suite_from(
        tmp_path,
        '\ufefffolds = 3\r\nlearners = ["auer", { name = "sil", C = [1, 10], pooling = ["max", "mean"] }]\r\n'
        '[[data]]\r\nname = "boxes"\r\nas = "b"\r\ndims = 2\r\nbag_size = [4, [2, 6]]\r\n',
    )
    assert [choice.label for choice in suite.learners] == [
        "auer",
        *(f"sil:C={c},pooling={pooling}" for c in (1, 10) for pooling in ("max", "mean")),
    ]
    assert [(choice.label, choice.parameters) for choice in suite.data] == [
        ("b:bag_size=4", {"dims": 2, "bag_size": 4}),
        ("b:bag_size=[2, 6]", {"dims": 2, "bag_size": [2, 6]}),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('lerners = ["auer"]', 'Did you mean "learners"'),
        ('folds = "3"', "Leave out the quotes"),
        ("seed = 1\nfolds =\u00a03", r"line 2.*'folds =\\xa03'"),
        ("folds = 1", "folds must be"),
        ("learners = [auer]", "line 1"),
        ("learners = [{ C = 1 }]", "a table with a name"),
    ],
)
def test_a_bad_suite_gets_a_message_that_names_the_file(tmp_path, text, message):
    with pytest.raises(InputError, match=f"mine.toml: .*{message}"):
        suite_from(tmp_path, text)


def test_grids_in_a_suite_and_tune_choose_inside_each_fold(tmp_path):
    suite = suite_from(
        tmp_path, 'learners = [{ name = "sil", grid = { C = [0.5, 5] } }, "sil:C=2", "majority"]'
    )
    records = milbench.compare(suite=suite, data=DATA, folds=2, tune=True).records[::2]
    assert [(record.learner, list(record.outcome.chosen)) for record in records] == [
        ("tuned(sil)", ["C"]),
        ("sil:C=2", ["pooling"]),
        ("majority", []),
    ]
    assert records[0].outcome.chosen["C"] in (0.5, 5)


def test_the_command_writes_its_outputs_and_its_status_tells_what_happened(cli, tmp_path, counting):
    done = cli("run", "-l", "majority", "-l", "counting", "-d", DATA, "--plugin", counting, "--folds", 3)
    assert done.returncode == 0
    assert "counting" in done.stdout
    assert len(pd.read_csv(tmp_path / "reports/run/scores.csv")) == 6
    assert "counting" in (tmp_path / "reports/run/index.html").read_text()

    failed = cli("run", "-l", "counting:shift=text", "-d", DATA, "--plugin", counting)
    assert failed.returncode == 1
    assert "TypeError" in failed.stdout

    refused = cli("run", "-l", "majority", "-d", DATA, "--folds", 16)
    assert refused.returncode == 2
    assert refused.stderr.count("\n") == 1
    assert "too few for 16 folds" in refused.stderr


class Cautious(milbench.InstanceClassifier):
    """Its scores say positive, and its own `predict` says otherwise."""

    def learn(self, bags, labels):
        pass

    def score_instances(self, bags):
        return np.ones(bags.n_instances)

    def predict(self, bags):
        return np.zeros(len(bags), int)


class Lender:
    """Takes all but `predict` from a learner whose labels follow from its scores."""

    def fit(self, bags, labels):
        self.inner = milbench.learner("sil").fit(bags, labels)

    def predict(self, bags):
        return np.zeros(len(bags), int)

    def __getattr__(self, name):
        return getattr(vars(self).get("inner"), name)


def test_a_learners_own_predict_is_never_replaced_by_its_scores():
    found = milbench.compare([Cautious(), Lender()], DATA, folds=2).predictions
    assert len(found) == 60 and (found.groupby("learner").score.max() > 0).all()
    assert not found.prediction.any()


def test_survival_predictions_have_a_time_and_an_event_in_place_of_a_label():
    bags, times = np.random.default_rng(0).random((12, 2, 2)), np.arange(1.0, 13)
    data = milbench.Dataset(bags, times, task="survival", events=times % 3 > 0)
    table = milbench.compare("majority", data, folds=2, progress=False).predictions.sort_values("bag")
    assert list(table.columns[4:8]) == ["bag", "time", "event", "prediction"]
    assert "label" not in table
    assert (table["time"].tolist(), table["event"].tolist()) == (list(times), list(times % 3 > 0))
