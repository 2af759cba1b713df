"""Learners whose scores are log odds."""

import numpy as np
import pytest
from scipy.special import expit

import milbench
from milbench.learning.answers import answers_of
from milbench.toolkit import LogOddsClassifier, bag_mean

DATA = milbench.load("witnesses", bags=30, dims=2)


class FirstFeature(LogOddsClassifier):
    passes = 0

    def learn(self, bags, labels):
        pass

    def score_bags(self, bags):
        self.passes += 1
        return bag_mean(bags.instances[:, 0], bags.offsets)


class Doubtful(FirstFeature):
    def predict_proba(self, bags):
        return np.full((len(bags), 2), 0.5)


def test_labels_scores_and_chances_come_from_one_pass():
    model = FirstFeature().fit(DATA.bags, DATA.labels)
    answers = answers_of(model, DATA.bags, 2)
    assert model.passes == 1
    np.testing.assert_allclose(answers.probabilities[:, 1], expit([bag[:, 0].mean() for bag in DATA.bags]))


def test_a_subclass_keeps_its_own_chances():
    answers = answers_of(Doubtful().fit(DATA.bags, DATA.labels), DATA.bags, 2)
    assert (answers.probabilities == 0.5).all()


@pytest.mark.parametrize("name", ["mind", "witness-search"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_run_gets_the_chances_that_predict_proba_gives(name, classes):
    model = milbench.learner(name).fit(DATA.bags, np.arange(30) % classes)
    found = answers_of(model, DATA.bags, classes).probabilities
    np.testing.assert_allclose(found, model.predict_proba(DATA.bags))


def test_margins_are_no_chances():
    model = milbench.learner("mind", base="svm").fit(DATA.bags, DATA.labels)
    assert answers_of(model, DATA.bags, 2).probabilities is None
