"""Each check fails on a learner with its fault, and on no other."""

import random
import threading

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import SVC

from milbench import Capabilities, InputError
from milbench.checks import check, run_checks
from milbench.checks.rules import CHECKS


class Sound:
    """Nearest class mean of pooled bags, with no base class."""

    def pool(self, bags):
        return np.array([bag.max(axis=0) for bag in bags])

    def fit(self, bags, labels):
        rows = self.pool(bags)
        negative, positive = rows[labels == 0].mean(axis=0), rows[labels == 1].mean(axis=0)
        self.weights_, self.middle_ = positive - negative, (positive + negative) / 2
        return self

    def decision_function(self, bags):
        return (self.pool(bags) - self.middle_) @ self.weights_

    def predict(self, bags):
        return (self.decision_function(bags) > 0).astype(int)


class ChangesItsParameter(Sound, BaseEstimator):
    def __init__(self, width=1.0):
        self.width = width * 2


class KeepsALambda(Sound):
    def fit(self, bags, labels):
        self.link_ = lambda score: score
        return super().fit(bags, labels)


class LosesStateInAPickle(Sound):
    def __getstate__(self):
        return {name: value * 2 for name, value in vars(self).items()}


class Unseeded(Sound):
    def fit(self, bags, labels):
        super().fit(bags, labels)
        self.weights_ += np.random.default_rng().normal(0, 0.1, len(self.weights_))


class SortsInPlace(Sound):
    def pool(self, bags):
        for bag in bags:
            bag.sort(axis=0)
        return super().pool(bags)


class OverwritesLabels(Sound):
    def fit(self, bags, labels):
        super().fit(bags, labels)
        labels[labels == 0] = -1


class NeedsWritableBags(Sound):
    def pool(self, bags):
        bags[0][:] += 0
        return super().pool(bags)


class SeedsNumpy(Sound):
    def fit(self, bags, labels):
        np.random.seed(0)  # noqa: NPY002  # the fault under test
        return super().fit(bags, labels)


class DrawsFromRandom(Sound):
    def predict(self, bags):
        random.random()
        return super().predict(bags)


class ScoresBackwards(Sound):
    def decision_function(self, bags):
        return -super().decision_function(bags)

    def predict(self, bags):
        return (self.decision_function(bags) < 0).astype(int)


class PredictsScores(Sound):
    predict = Sound.decision_function


class FlatInstanceScores(Sound):
    def instance_scores(self, bags):
        return np.zeros(len(bags))


class FavoursTheFirstInstance(Sound):
    def pool(self, bags):
        return np.array([bag.max(axis=0) + 0.05 * bag[0] for bag in bags])


class CentresEachCall(Sound):
    def decision_function(self, bags):
        scores = super().decision_function(bags)
        return scores - scores.mean()


class NeedsTwoInstances(Sound):
    def pool(self, bags):
        return np.array([np.sort(bag, axis=0)[-2:][[0, 1]].mean(axis=0) for bag in bags])


class DividesBySpread(Sound):
    def fit(self, bags, labels):
        self.spread_ = np.concatenate(list(bags)).std(axis=0)
        return super().fit(bags, labels)

    def pool(self, bags):
        with np.errstate(all="ignore"):
            return super().pool(bags) / self.spread_


class SwapsTheClasses(Sound):
    def fit(self, bags, labels):
        return super().fit(bags, 1 - labels)


class CannotFit(Sound):
    def fit(self, bags, labels):
        raise SystemExit("no licence")


class RemembersOnTheClass(Sound):
    rows, labels = [], []

    def fit(self, bags, labels):
        self.rows.extend(self.pool(bags))
        self.labels.extend(labels)

    def decision_function(self, bags):
        distances = ((self.pool(bags)[:, None] - np.array(self.rows)) ** 2).sum(axis=2)
        return np.array(self.labels)[distances.argmin(axis=1)] - 0.5


FAULTS = {
    RemembersOnTheClass: "stateless",
    ChangesItsParameter: "clone",
    KeepsALambda: "pickle",
    LosesStateInAPickle: "pickle",
    Unseeded: "repeatable",
    SortsInPlace: "input-untouched",
    OverwritesLabels: "input-untouched",
    NeedsWritableBags: "input-untouched",
    SeedsNumpy: "global-state",
    DrawsFromRandom: "global-state",
    ScoresBackwards: "labels",
    PredictsScores: "labels",
    FlatInstanceScores: "labels",
    FavoursTheFirstInstance: "instance-order",
    CentresEachCall: "batch",
    NeedsTwoInstances: "tiny-bags",
    DividesBySpread: "constant-columns",
    SwapsTheClasses: "learns",
    CannotFit: "learns",
}


def failures(learner):
    return [verdict.name for verdict in run_checks(learner) if verdict.status == "failed"]


class LabelsOnly:
    def __init__(self, inner):
        self.inner = inner

    def fit(self, bags, labels):
        self.inner.fit(bags, labels)

    def predict(self, bags):
        return list(self.inner.predict(bags))


class Pooled(BaseEstimator):
    def __init__(self, classifier):
        self.classifier = classifier

    def fit(self, bags, labels):
        self.classifier.fit([bag.mean(axis=0) for bag in bags], labels)

    def predict(self, bags):
        return self.classifier.predict([bag.mean(axis=0) for bag in bags])


@pytest.mark.parametrize("faulty", FAULTS)
def test_a_fault_fails_its_own_check_and_no_other(faulty):
    assert failures(faulty) == [FAULTS[faulty]]


def test_every_check_has_a_fault_that_fails_it():
    assert set(FAULTS.values()) == set(CHECKS)


@pytest.mark.parametrize("faulty", [CentresEachCall, SwapsTheClasses, NeedsTwoInstances])
def test_faults_are_found_in_a_learner_without_scores(faulty):
    assert failures(LabelsOnly(faulty())) == [FAULTS[faulty]]


@pytest.mark.parametrize(
    "learner",
    [Sound, LabelsOnly(Sound()), *map(Pooled, [LogisticRegression(), SVC(), RandomForestClassifier(10)])],
)
def test_ordinary_learners_pass(learner):
    assert {verdict.status for verdict in check(learner)} == {"passed"}


def test_state_in_a_default_argument_is_named_and_a_harmless_cache_is_no_fault():
    class Averages(Sound):
        def fit(self, bags, labels, seen=[]):  # noqa: B006  # the fault under test
            seen.append(super().fit(bags, labels).weights_)
            self.weights_ = np.mean(seen, axis=0)

    class AveragesByKeyword(Sound):
        def fit(self, bags, labels, *, seen=[]):  # noqa: B006
            seen.append(super().fit(bags, labels).weights_)
            self.weights_ = np.mean(seen, axis=0)

    class Caches(Sound):
        pooled = {}

        def pool(self, bags):
            return np.array([self.pooled.setdefault(bag.tobytes(), bag.max(axis=0)) for bag in bags])

    for faulty in (Averages, AveragesByKeyword):
        named = rf"1 of 12 .*\nstateless .* a default argument of .*{faulty.__name__}.fit"
        with pytest.raises(AssertionError, match=named):
            check(faulty)
    check(Caches)


class Line:
    """Least squares on pooled bags, for any target that is a number or a time."""

    def fit(self, bags, labels):
        targets = self.risks(labels) if labels.dtype.names else labels
        self.line_ = LinearRegression().fit([bag.max(axis=0) for bag in bags], targets)

    def risks(self, labels):
        return -np.log(labels["time"])

    def predict(self, bags):
        return self.line_.predict([bag.max(axis=0) for bag in bags])


def test_a_learner_is_checked_on_each_task_that_it_declares():
    class PredictsTimes(Line):
        capabilities = Capabilities(tasks=("regression", "survival", "ordinal"))

        def risks(self, labels):
            return np.log(labels["time"])

    failed = {v.name: v.message for v in run_checks(PredictsTimes) if v.status == "failed"}
    assert list(failed) == ["labels", "learns"]
    assert failed["labels"].startswith("for ordinal, predict returned")
    assert failed["learns"].startswith("for survival, its rank correlation on an easy problem is -0.9")
    with pytest.raises(InputError, match="takes only"):
        check(PredictsTimes, task="classification")


def test_a_learner_that_declares_nothing_is_checked_on_the_task_that_is_named():
    assert failures(Line) == ["labels"]
    check(Line, task="regression")
    check(Line, task="survival")


def test_a_learner_that_needs_coordinates_gets_some_that_follow_their_instances():
    class Spatial(Sound):
        capabilities = Capabilities(coordinates=True)

        def pool(self, bags):
            moved = bags.instances + 0.1 * bags.coordinates[:, :1]
            return super().pool(bags.split(moved))

    check(Spatial)


def test_drawing_from_the_global_generator_of_pytorch_is_found():
    torch = pytest.importorskip("torch")

    class Draws(Sound):
        def fit(self, bags, labels):
            torch.rand(1)
            return super().fit(bags, labels)

    assert failures(Draws) == ["global-state"]


def test_checking_leaves_the_learner_and_the_global_generators_alone():
    learner, state = DrawsFromRandom(), random.getstate()
    run_checks(learner)
    assert (vars(learner), random.getstate()) == ({}, state)


def test_an_instance_that_cannot_be_copied_fails_clone():
    learner = Sound()
    learner.lock = threading.Lock()
    assert failures(learner) == ["clone"]


def test_check_raises_with_the_fault_its_place_and_the_fix():
    with pytest.raises(
        AssertionError, match=r"tiny-bags +FAILED: IndexError.*test_rules.py, line.*\n +Fix: "
    ):
        check(NeedsTwoInstances)


def test_an_expected_failure_shows_its_reason_and_excuses_no_other():
    learner = CentresEachCall()
    learner.expected_failures = {"batch": "it is transductive"}
    assert [(v.name, v.message) for v in check(learner) if v.status != "passed"] == [
        ("batch", "it is transductive")
    ]
    learner.expected_failures = {"learns": "it is weak"}
    assert failures(learner) == ["batch"]


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"instance_order": "why"}, 'Did you mean "instance-order"'),
        (["batch"], "a reason"),
        ({"batch": ""}, "a reason"),
    ],
)
def test_a_bad_declaration_is_refused(declared, message):
    learner = Sound()
    learner.expected_failures = declared
    with pytest.raises(InputError, match=message):
        check(learner)


def test_the_command_exits_with_0_1_or_2(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import milbench\n"
        "class Never:\n"
        "    def fit(self, bags, labels): pass\n"
        "    def predict(self, bags): return [0] * len(bags)\n"
        "@milbench.hookimpl\n"
        "def milbench_learners(): return {'never': Never}\n"
    )
    failed, excused = cli("check", "never", "--plugin", "mine.py"), cli("check", "majority")
    unknown = cli("check", "majorty")
    assert (excused.returncode, failed.returncode, unknown.returncode) == (0, 1, 2)
    assert "never: 11 passed, 1 failed" in failed.stdout
    assert "expected failure: it ignores the features" in excused.stdout
    assert 'Did you mean "majority"' in unknown.stderr
