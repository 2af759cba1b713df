"""The checks. Each returns what it found wrong, or nothing; its docstring says how to fix that."""

import io
import pickle
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
import sklearn
from scipy.stats import spearmanr

from milbench.checks import problems
from milbench.checks.problems import Sample
from milbench.checks.trial import Answers, Trial
from milbench.learning import contract
from milbench.phrases import listed
from milbench.tasks.classification import CLASSIFICATION

_LEAST_ACCURACY, _LEAST_CORRELATION = 0.8, 0.6


def stateless(trial: Trial) -> str:
    """Make what fit changes anew in fit, on self: not on the class, in a module or as a default argument."""
    if trial.twin_agrees:
        return ""
    later = trial.refitted()
    difference = trial.answers.difference(later)
    if difference and trial.changed_state:
        return f"fit changed {listed(sorted(trial.changed_state))}, and in a later fit {difference}"
    if difference and not later.difference(trial.refitted()):  # Otherwise it is only not repeatable.
        return _after("a fit of another instance on other bags", difference)
    return ""


def clone(trial: Trial) -> str:
    """Store each argument of __init__ unchanged, under its own name, and build all else in fit."""
    learner = trial.build()
    # A run would fall back on a deep copy, but scikit-learn's own searches do not.
    copy = deepcopy(learner) if contract.estimator_parameters(learner) is None else sklearn.clone(learner)
    if trial.twin_agrees or repeatable(trial):
        return ""
    return _after("cloning", trial.answers.difference(trial.refitted(copy)))


def pickles(trial: Trial) -> str:
    """Keep no lambda, lock, generator or open file in an attribute, and drop no state in __getstate__."""
    _through_pickle(trial.build())
    restored = _through_pickle(trial.model)
    return _after("pickling", trial.answers.difference(trial.ask(restored, trial.probes)))


def repeatable(trial: Trial) -> str:
    """Take a random_state parameter, and draw all randomness from np.random.default_rng(random_state)."""
    if trial.twin_agrees:
        return ""
    return _after("a second fit with the same seed", trial.answers.difference(trial.refitted(global_seed=1)))


def input_untouched(trial: Trial) -> str:
    """Copy before you write: `bag = bag - mean`, not `bag -= mean`. In a run the bags are read-only."""
    if not trial.twin_agrees and not trial.changed_inputs:
        trial.refitted(writable=False)
    return ", and ".join(sorted(trial.changed_inputs))


def global_state(trial: Trial) -> str:
    """Use a generator of your own, such as np.random.default_rng(random_state) or torch.Generator()."""
    _ = trial.twin_agrees  # a second fit, because the first may have been the one to import PyTorch
    used = " and ".join(sorted(trial.changed_generators))
    return used and f"it seeded or drew from the global generator of {used}"


def labels(trial: Trial) -> str:
    """Return one label per bag from predict: the positive one exactly when the score passes a threshold."""
    answers = trial.answers
    with trial.watching("instance_scores", trial.probes) as bags:
        contract.flat_instance_scores(trial.model, bags)
    if answers.scores is None or trial.task != CLASSIFICATION:
        return ""
    positive = answers.scores[answers.labels == 1].min(initial=np.inf)
    negative = answers.scores[answers.labels == 0].max(initial=-np.inf)
    if negative < positive:
        return ""
    return f"a bag that scores {negative:.3g} is predicted negative, and one at {positive:.3g} positive"


def instance_order(trial: Trial) -> str:
    """A bag is a set: pool its instances with a max, mean or sum, and never by their position."""
    expected, rng = trial.answers, np.random.default_rng(0)
    for reorder in (np.flipud, rng.permutation):
        reordered = trial.ask(trial.model, [reorder(bag) for bag in trial.probes])
        if found := expected.difference(reordered):
            return _after("reordering each bag's instances", found)
    return ""


def batch(trial: Trial) -> str:
    """Learn all scaling and thresholds in fit, mask any padding, and switch off dropout to predict."""
    every = np.arange(len(trial.probes))
    predictions = trial.answers.labels
    strata = predictions if trial.task.has_classes else predictions > np.median(predictions)
    by_label = [every[strata == stratum] for stratum in np.unique(strata)]
    for chosen in (every[::-1], *by_label, *every[::10, None]):
        answers = trial.ask(trial.model, [trial.probes[position] for position in chosen])
        if found := trial.answers.difference(answers, chosen):
            return _after("a call with other bags beside it", found)
    return ""


def tiny_bags(trial: Trial) -> str:
    """Allow for a bag of one instance: it has no spread, no second neighbour and no pairs."""
    _ = trial.answers  # a learner that takes no bags at all is reported elsewhere
    bags = list(trial.training.bags)
    bags[::2] = map(problems.most_positive_instance, bags[::2])
    model = trial.fit(Sample(bags, trial.training.labels))
    trial.ask(model, bags)
    trial.ask(model, [problems.most_positive_instance(bag) for bag in trial.testing.bags])
    return ""


def constant_columns(trial: Trial) -> str:
    """Drop the columns whose least and greatest training values are equal, before you divide by a spread."""
    # Not the scores: more columns rightly change the draws of a forest, or where an optimiser stops.
    plain, padded = (_quality(answers, trial.testing) for answers in (trial.answers, trial.padded_answers))
    if trial.task == CLASSIFICATION and plain >= _LEAST_ACCURACY and padded <= plain - 0.1:
        return f"constant columns took its accuracy from {plain:.0%} to {padded:.0%}"
    if trial.task != CLASSIFICATION and plain >= _LEAST_CORRELATION and padded <= plain - 0.2:
        return f"constant columns took its rank correlation from {plain:.2f} to {padded:.2f}"
    return ""


def learns(trial: Trial) -> str:
    """See that fit uses the labels, that higher is more positive, and that the defaults let it converge."""
    quality = _quality(trial.answers, trial.testing)
    if trial.task != CLASSIFICATION:
        if quality >= _LEAST_CORRELATION:
            return ""
        return f"its rank correlation on an easy problem is {quality:.2f}, and {_LEAST_CORRELATION} is needed"
    if quality < _LEAST_ACCURACY:
        model, testing = trial.fit(problems.independent(2000, seed=1)), problems.independent(200, seed=2)
        quality = max(quality, _quality(trial.ask(model, testing.bags), testing))
    if quality >= _LEAST_ACCURACY:
        return ""
    return f"its best accuracy on two easy problems is {quality:.0%}, and {_LEAST_ACCURACY:.0%} is needed"


CHECKS: dict[str, Callable[[Trial], str]] = {
    "stateless": stateless,
    "clone": clone,
    "pickle": pickles,
    "repeatable": repeatable,
    "input-untouched": input_untouched,
    "global-state": global_state,
    "labels": labels,
    "instance-order": instance_order,
    "batch": batch,
    "tiny-bags": tiny_bags,
    "constant-columns": constant_columns,
    "learns": learns,
}


def _after(event: str, difference: str) -> str:
    return difference and f"after {event}, {difference}"


def _quality(answers: Answers, sample: Sample) -> float:
    """Accuracy, or else Spearman's correlation with the signal, on a sample that the answers begin with."""
    predictions = answers.labels[: len(sample.labels)]
    if sample.signal is None:
        return float(np.mean(predictions == sample.labels))
    return float(spearmanr(predictions, sample.signal).statistic) if np.ptp(predictions) else 0.0


def _through_pickle(learner: Any) -> Any:
    """Classes are handed over as they are, so that one defined in a test or a notebook is no fault."""
    classes: list[type] = []

    class Writer(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            if not isinstance(value, type):
                return None
            classes.append(value)
            return len(classes) - 1

    class Reader(pickle.Unpickler):
        def persistent_load(self, position: int) -> type:
            return classes[position]

    stream = io.BytesIO()
    Writer(stream).dump(learner)
    return Reader(io.BytesIO(stream.getvalue())).load()
