import json
import platform
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import milbench
from milbench import InputError
from milbench.tracking.changes import Thresholds, cost_change, score_changes, sign_test
from milbench.tracking.diffing import diff
from milbench.tracking.snapshot import FoldResult, write_baseline
from milbench.tracking.turns import Timings

DATA = "boxes:bags=200,dims=1,bag_size=2"


class Tunable:
    """Knows the true box, and has a dial for each way of getting worse."""

    def __init__(self, wrong=0.0, sleep=0.01, mb=0, fails=False):
        self.wrong, self.sleep, self.mb, self.fails = wrong, sleep, mb, fails
        self.box = milbench.load(DATA).concept.box

    def fit(self, bags, labels):
        if self.fails:
            raise ValueError("no | <b>good</b>")
        time.sleep(self.sleep)
        np.ones(self.mb << 17).sum()

    def predict(self, bags):
        inside = [((bag >= self.box[0]) & (bag <= self.box[1])).any() for bag in bags]
        return np.array(inside) ^ np.array([bag[0, 0] * 1e4 % 1 < self.wrong for bag in bags])


def run(learner="majority", data=DATA, **settings):
    return milbench.compare({"mine": learner}, [data], progress=False, **{"folds": 5, "jobs": 1} | settings)


def verdicts(found):
    return {row.measure: row.verdict for row in found.changes.itertuples() if row.verdict != "same"}


@pytest.fixture(scope="module")
def base():
    return run(Tunable())


@pytest.fixture(scope="module")
def worse():
    return run(Tunable(wrong=0.1))


def with_outcomes(results, **fields):
    records = [replace(record, outcome=replace(record.outcome, **fields)) for record in results.records]
    return replace(results, records=records)


def test_ten_points_of_accuracy_are_caught_and_a_gain_is_no_regression(base, worse):
    fell, rose = diff(base, worse, scores_only=True), diff(worse, base, scores_only=True)
    assert (fell.regressed, verdicts(fell)["accuracy"]) == (True, "worse")
    assert (rose.regressed, verdicts(rose)["accuracy"]) == (False, "better")
    assert "regression" not in rose.markdown()
    assert not diff(base, worse, scores_only=True, score=0.2).regressed


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere only processor time is judged")
def test_a_learner_that_waits_longer_and_needs_more_memory_is_caught(base):
    found = diff(base, run(Tunable(sleep=0.1, mb=40)))
    assert (verdicts(found)["fit_seconds"], verdicts(found)["peak_mb"]) == ("worse", "worse")


def test_three_times_slower_counts_on_one_machine_only(base):
    old, new = (with_outcomes(base, fit_seconds=t, cpu_seconds=t) for t in (0.01, 0.03))
    assert diff(old, new).regressed
    assert not diff(old, new, time=4).regressed
    elsewhere = new.provenance | {"machine": new.provenance["machine"] | {"host": "another"}}
    for moved in (replace(new, provenance=elsewhere), with_outcomes(new, host="a worker")):
        found = diff(old, moved)
        assert not found.regressed
        assert "different machines" in found.markdown()


def test_a_loss_on_a_cohort_alone_is_a_regression(tmp_path):
    def tested(fails_far):
        class Near(Tunable):
            def predict(self, bags):
                is_far = np.array([len(bag) == 3 for bag in bags])
                return super().predict(bags) & ~(is_far & fails_far)

        own = milbench.load(DATA)
        far = milbench.Dataset([np.vstack([bag, bag[:1]]) * (1 - 1e-9) for bag in own.bags], own.labels)
        return run(Near(sleep=0), test={"far": far}, folds=2, metrics="balanced_accuracy")

    old, new = tested(False), tested(True)
    write_baseline(old, tmp_path / "old.json")
    for before in (old, tmp_path / "old.json"):
        worse = diff(before, new, time=1e6).changes.query("verdict == 'worse'")
        assert worse[["dataset", "old", "new"]].to_numpy().tolist() == [[f"{DATA}, tested on far", 1, 0.5]]


def test_a_fold_that_now_fails_is_a_regression_and_its_message_stays_text(base):
    failing = run(Tunable(fails=True))
    assert "| 5 | error | ValueError: no \\| &lt;b&gt;good" in diff(base, failing).markdown()
    assert (diff(base, failing).regressed, diff(failing, base).regressed) == (True, False)


def test_a_fold_that_is_missing_skipped_or_without_its_score_is_a_regression(base):
    fewer = replace(base, records=base.records[1:])
    unscored = replace(
        base, records=[replace(r, values=r.values | {"accuracy": np.nan}) for r in base.records]
    )
    assert list(diff(base, fewer).lost.status) == ["missing"]
    assert set(diff(base, with_outcomes(base, status="skipped")).lost.status) == {"skipped"}
    assert set(diff(base, unscored).lost.status) == {"no score"}
    assert not diff(fewer, base).regressed


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seed": 1}, "differ"),
        ({"folds": 4}, "splits of .* differ"),
        ({"data": "boxes:bags=100"}, "data differ"),
        ({"data": milbench.Dataset(np.arange(40.0).reshape(20, 2, 1), [0, 1] * 10, DATA)}, "data .* differs"),
        ({"metrics": ["f1"]}, "no metric in common"),
    ],
)
def test_runs_that_cannot_be_paired_are_refused(base, settings, message):
    with pytest.raises(InputError, match=message):
        diff(base, run(**settings))


def test_data_under_another_name_is_known_by_its_contents(base, worse):
    records = [replace(record, dataset="moved") for record in worse.records]
    found = diff(base, replace(worse, records=records, datasets={"moved": worse.datasets[DATA]}))
    assert (len(found.lost), verdicts(found)["accuracy"]) == (0, "worse")


def test_a_baseline_judges_as_its_run_does_and_names_no_machine(base, worse, tmp_path):
    path = tmp_path / "baseline.json"
    write_baseline(base, path)
    assert verdicts(diff(path, worse)) == verdicts(diff(base, worse, scores_only=True))
    assert not diff(path, base, score=0).regressed
    assert json.dumps(platform.node()) not in path.read_text()


def test_a_baseline_replaces_no_other_file_and_records_no_failure(base, tmp_path):
    other = tmp_path / "asv.conf.json"
    other.write_text('{"version": 1}')
    with pytest.raises(InputError, match="is no baseline"):
        write_baseline(base, other)
    with pytest.raises(InputError, match="would not guard it"):
        write_baseline(with_outcomes(base, status="crash"), tmp_path / "new.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"version": 1}']


def test_a_bad_threshold_is_refused(base):
    with pytest.raises(InputError, match="time must be a number of at least 1"):
        diff(base, base, time=0.2)


def test_the_command_exits_with_0_1_or_2(cli, tmp_path):
    run(Tunable(), out=tmp_path / "old")
    run(Tunable(wrong=0.1), out=tmp_path / "new")
    assert cli("diff", "new.json", "new", "--update").returncode == 0
    fell, rose, absent = cli("diff", "old", "new"), cli("diff", "new.json", "old"), cli("diff", "old", "none")
    assert (rose.returncode, fell.returncode, absent.returncode) == (0, 1, 2)
    assert "| mine | accuracy | 1.000 |" in fell.stdout


def pairs_of(old, new):
    def fold(value):
        return FoldResult("", "ok", {"m": value}, 0, costs={"fit_seconds": value})

    return [(fold(a), fold(b)) for a, b in zip(old, new, strict=True)]


def test_scores_are_tested_as_scipy_would_and_noise_is_no_regression():
    old, new = [0.8, 0.7, 0.9, 0.6, 0.8], [0.5, 0.9, 0.7, 0.7, 0.8]
    (change,) = score_changes(pairs_of(old, new), {"m": True}, Thresholds())
    assert change.p_value == pytest.approx(stats.ttest_rel(old, new, alternative="greater").pvalue)
    assert change.verdict == "within noise"


@pytest.mark.parametrize(
    ("new", "higher", "verdict"), [(0.2, False, "worse"), (0.2, True, "better"), (np.inf, False, "worse")]
)
def test_a_metrics_direction_is_respected(new, higher, verdict):
    (change,) = score_changes(pairs_of([0.1] * 3, [new] * 3), {"m": higher}, Thresholds())
    assert change.verdict == verdict


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ([1, 1, 1], [1, 1, 50], "same"),
        ([1, 1, 1], [3, 3, 5000], "worse"),
        ([1e-4] * 3, [1e-3] * 3, "same"),
        ([1, 1, 1], [2, 2, 0.4], "within noise"),
        ([1], [3], "worse"),
    ],
)
def test_a_time_counts_when_it_rose_in_most_folds_and_by_enough(old, new, verdict):
    assert cost_change(pairs_of(old, new), "fit_seconds", Thresholds()).verdict == verdict


@given(st.integers(0, 300), st.integers(0, 300))
def test_the_sign_test_is_the_binomial_mid_p(more, fewer):
    coin = stats.binom(more + fewer, 0.5)
    assert sign_test(more, fewer) == pytest.approx(coin.sf(more) + coin.pmf(more) / 2)


def test_a_learner_that_draws_nothing_has_no_noise_and_another_has_that_of_its_seeds():
    def verdict(randomness, repeats=()):
        pairs = pairs_of([0.9] * 6, [0.9, 0.9, 0.78, 0.9, 0.9, 0.78])
        pairs = [tuple(replace(fold, randomness=randomness) for fold in pair) for pair in pairs]
        return next(score_changes(pairs, {"m": True}, Thresholds(), repeats)).verdict

    assert (verdict("none"), verdict("seeded")) == ("worse", "within noise")
    assert verdict("seeded", [0, 0, 0, 1, 1, 1]) == "worse"
    assert verdict("global", [0, 0, 1, 0, 0, 1]) == "within noise"


@pytest.mark.parametrize("task", ["regression", "survival"])
def test_other_tasks_are_judged_by_their_own_metrics(task, tmp_path):
    good, poor = (run(name, f"witnesses:bags=60,task={task}", folds=3) for name in ("nsk", "majority"))
    write_baseline(good, tmp_path / "baseline.json")
    assert diff(tmp_path / "baseline.json", poor).regressed
    assert not diff(poor, good, scores_only=True).regressed


def test_a_ratio_is_the_mean_of_its_rounds_and_a_few_disturbed_turns_do_not_move_it():
    rng, timings = np.random.default_rng(0), Timings()
    for ratio in (1.08, 1.1, 1.13, 1.09):
        old = rng.uniform(1, 3, 20)  # The machine drifts, for both alike.
        new = old * ratio
        new[:2] *= 5
        timings.rounds["fit_seconds"].append(np.column_stack([old, new]))
    expected = stats.ttest_1samp(np.log([1.08, 1.1, 1.13, 1.09]), 0).confidence_interval()
    assert timings.ratio().interval(0.05) == pytest.approx(np.exp(expected))
