from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import stats

import milbench
from milbench.analysis.multiplicity import by_rotation, by_sign_flips
from milbench.analysis.statistics import holm, signed_ranks
from milbench.analysis.trials import trials_of
from milbench.data.splits import given_splits, k_fold

RNG = np.random.default_rng(0)


def fixed(count, seeds=1):
    """The last `count` bags are tested, and as many train."""
    return given_splits([(np.arange(count), np.arange(count, 2 * count))] * seeds, 2 * count, None)


def delong_error(labels, *scores):
    """Of one AUC, or of the difference between two, from the placement values."""
    wins = [np.sign(s[labels == 1, None] - s[labels == 0]) / 2 for s in scores]
    gap = wins[0] - sum(wins[1:])
    return np.sqrt(sum(part.var(ddof=1) / len(part) for part in (gap.mean(axis=0), gap.mean(axis=1))))


def test_one_test_set_gets_intervals_and_tests_that_are_close_to_delongs(predicted):
    labels = np.arange(600) % 2
    a, b = 1.5 * labels + RNG.normal(size=600), labels + RNG.normal(size=600)
    results = predicted(labels, {"a": a, "b": b}, fixed(300))
    row, pair = results.leaderboard("auc").iloc[0], results.pairwise("auc").iloc[0]
    own, paired = delong_error(labels[300:], a[300:]), delong_error(labels[300:], a[300:], b[300:])
    assert row.auc_margin == pytest.approx(1.96 * own, rel=0.1)
    assert row.auc_high - row.auc_low == pytest.approx(2 * 1.96 * own, rel=0.1)
    assert pair.high - pair.low == pytest.approx(2 * 1.96 * paired, rel=0.1)
    assert pair.p_value < pair.p_cautious


def test_more_slides_of_the_same_patients_do_not_narrow_the_interval(predicted):
    labels = np.arange(120) % 2
    scores = labels - 0.5 + RNG.normal(size=120)
    once = predicted(labels, {"a": scores}, fixed(60))
    copied = predicted(labels.repeat(4), {"a": scores.repeat(4)}, fixed(240), units=np.arange(480) // 4)
    assert copied.leaderboard().auc_margin[0] == pytest.approx(once.leaderboard().auc_margin[0])


def test_seeds_that_disagree_widen_the_interval(predicted):
    labels = np.arange(200) % 2
    good, poor = (
        predicted(labels, {"a": (labels - 0.5) * k + RNG.normal(size=200)}, fixed(100, 4)) for k in (4, 0)
    )
    mixed = replace(good, records=good.records[:2] + poor.records[2:])
    assert mixed.leaderboard().auc_margin[0] > 2 * poor.leaderboard().auc_margin[0]


@pytest.mark.parametrize("splits", [fixed(30), k_fold(np.arange(60) % 2, np.arange(60), 5, 1, 0)])
def test_no_interval_is_empty_or_leaves_the_metrics_range(predicted, splits):
    labels = np.arange(60) % 2
    board = predicted(labels, {"perfect": labels - 0.5, "constant": np.ones(60)}, splits).leaderboard()
    for metric in ("accuracy", "auc"):
        low, high = board[f"{metric}_low"], board[f"{metric}_high"]
        assert ((low >= 0) & (low <= board[metric]) & (board[metric] <= high) & (high <= 1)).all()
        assert (high - low > 0.01).all()


def test_with_one_bag_in_each_block_the_verdict_is_the_inflated_t_test_on_the_bags(predicted):
    labels = np.arange(60) % 2
    a, b = (labels - 0.5) * [[3], [1]] + RNG.normal(size=(2, 60))
    results = predicted(labels, {"a": a, "b": b}, k_fold(labels, np.arange(60), 10, 1, 0))
    t = stats.ttest_rel(((a > 0) == labels) * 1.0, ((b > 0) == labels) * 1.0).statistic / np.sqrt(1 + 10 / 9)
    assert results.pairwise().p_cautious[0] == pytest.approx(2 * stats.t.sf(t, 59))
    sample = trials_of(results)[0].samples["auc"]
    assert sample.blocks.mean(axis=1) == pytest.approx(sample.means)


def test_rotation_agrees_with_tukeys_range_and_lies_between_no_correction_and_holms():
    rows = RNG.normal(size=(6, 3000)) + np.array([0, 0, 0, 0, 0, 0.06])[:, None]
    a, b = np.triu_indices(6, 1)
    tests = stats.ttest_rel(rows[a], rows[b], axis=1)
    adjusted = by_rotation(tests.pvalue, rows, a, b)
    tukey = stats.studentized_range.sf(np.abs(tests.statistic).max() * np.sqrt(2), 6, 3000)
    assert adjusted.min() == pytest.approx(tukey, abs=0.02)
    assert ((tests.pvalue <= adjusted) & (adjusted <= holm(tests.pvalue))).all()


def test_sign_flips_agree_with_wilcoxon_and_with_a_literal_step_down():
    gains = RNG.normal([[1], [0.5], [0]], 1, (3, 9))
    assert by_sign_flips(signed_ranks(gains[:1]))[0] == pytest.approx(stats.wilcoxon(gains[0]).pvalue)
    ranks = signed_ranks(gains)
    null, seen = np.abs(ranks @ np.array(list(product((1, -1), repeat=9))).T), np.abs(ranks.sum(axis=1))
    steps = np.array([np.mean(null[seen <= value].max(axis=0) >= value) for value in seen])
    assert by_sign_flips(ranks) == pytest.approx([steps[seen >= value].max() for value in seen])


GOOD, POOR = np.array([0.9, 0.92, 0.88, 0.9, 0.91]), np.array([0.6, 0.58, 0.63, 0.6, 0.61])


def test_a_focus_tests_its_own_pairs_only_and_so_needs_fewer_data_sets(scored):
    others = {f"other {n}": POOR + n / 100 for n in range(6)}
    results = scored({f"d{i}": others | {"mine": GOOD + i / 1000} for i in range(8)})
    assert "so few independent data sets" in results.verdict()
    assert "mine has the best mean rank by score on 8 data sets, and is significantly better than all 6" in (
        results.verdict(focus="mine")
    )
    table = results.pairwise(focus="mine")
    assert (len(table), set(table.a)) == (9 * 6, {"mine"})
    assert "is in place 7 of 7" in results.verdict(focus="other 0")
    assert "other 0 is significantly worse than mine" in results.verdict(focus="other 0")


def test_a_rank_interval_spans_the_learners_that_cannot_be_told_apart(scored):
    board = scored({"d": {"good": GOOD, "twin": GOOD[::-1] - 0.001, "poor": POOR}}).leaderboard()
    assert board[["rank_low", "rank_high"]].values.tolist() == [[1, 2], [1, 2], [3, 3]]


@pytest.mark.parametrize(
    "shared",
    [
        lambda n: {"family": "one sweep"},
        lambda n: {"fingerprints": np.arange(120, dtype=np.uint64) + 100 * n},
        lambda n: {"bag_ids": [f"slide {bag}" for bag in range(120)]},
    ],
)
def test_a_family_of_data_sets_counts_once(scored, shared):
    results = scored({f"d{i}": {"good": GOOD + i / 1000, "poor": POOR} for i in range(8)})
    assert results.pairwise().p_cautious.iloc[-1] == 2**-7
    datasets = {
        name: replace(data, **shared(n)) if n < 5 else data
        for n, (name, data) in enumerate(results.datasets.items())
    }
    related = replace(results, datasets=datasets)
    assert related.pairwise().iloc[-1][["p_value", "p_cautious"]].tolist() == [2**-3, 2**-3]
    assert "8 data sets in 4 families can never give p below 0.125" in related.verdict()


def test_a_leader_that_failed_on_a_data_set_has_no_unbeaten_record(scored):
    table = {f"d{i}": {"good": GOOD, "poor": POOR} for i in range(12)} | {
        "hard": {"good": [None] * 5, "poor": POOR}
    }
    text = scored(table).verdict()
    assert "wins on 12 data sets, ties on 0 and loses on 1" in text
    assert "good has no full result on hard" in text


def test_a_patients_slides_are_pooled_into_one_prediction(predicted):
    groups = np.arange(80) // 2
    labels = groups % 2
    scores = (
        labels - 0.5 + np.tile([-0.8, 0.8], 40)
    )  # One slide of each patient is wrong; their mean is right.
    results = predicted(labels, {"a": scores}, k_fold(labels, groups, 4, 1, 0), groups=groups, units=groups)
    assert (results.leaderboard().accuracy[0], results.leaderboard(level="group").accuracy[0]) == (0.5, 1)
    with pytest.raises(milbench.InputError, match="needs data with groups"):
        predicted(labels, {"a": scores}).leaderboard(level="group")


def test_each_site_is_scored_on_its_own_bags(predicted):
    labels, sites = np.arange(120) % 2, np.repeat(["Leeds", "York"], 60)
    scores = np.where(sites == "York", 3, 0.5) * (labels - 0.5) + RNG.normal(size=120)
    splits = k_fold(labels, np.arange(120), 5, 1, 0)
    table = predicted(labels, {"a": scores}, splits, bag_data={"site": sites.tolist()}).subgroups()
    assert table[["by", "value", "bags"]].values.tolist() == [["site", "Leeds", 60], ["site", "York", 60]]
    for row in table.itertuples():
        own = sites == row.value
        assert row.accuracy == pytest.approx(np.mean((scores > 0)[own] == labels[own]))
        assert row.auc_low < row.auc < row.auc_high


def test_a_study_compares_extractors_and_scores_a_cohort_by_its_bootstrap():
    def slides(seed, signal):
        labels = np.arange(60) % 2
        rows = (
            np.random.default_rng([seed, int(signal)]).normal(size=(60, 2, 3))
            + signal * labels[:, None, None]
        )
        return milbench.Dataset(rows, labels, bag_ids=[f"{seed}-{bag}" for bag in range(60)])

    results = milbench.compare(
        ["sil", "majority"],
        {"sharp": slides(0, 3), "blunt": slides(0, 0)},
        test={"other": [slides(1, 3), slides(1, 0)]},
        folds=3,
        jobs=1,
    )
    table = results.pairwise(of="data")
    assert table[["learner", "cohort", "better"]].values.tolist() == [
        ["sil", "", "sharp"],
        ["majority", "", ""],
        ["sil", "other", "sharp"],
        ["majority", "other", ""],
    ]
    # The three models agree on the cohort, so a t-test over folds would give an interval of almost no width.
    row = results.leaderboard().query("cohort == 'other' and dataset == 'sharp' and learner == 'sil'").iloc[0]
    assert row.accuracy > 0.95 > row.accuracy_low
    assert "On the cohort other" in results.verdict()


def test_each_task_of_a_mixed_run_is_ranked_by_its_own_metric():
    data = {"classes": "witnesses:bags=40", "values": "witnesses:bags=40,task=regression"}
    results = milbench.compare(["majority", "sil"], data, folds=3, jobs=1)
    assert results.leaderboard().groupby("dataset")["rank"].count().tolist() == [2, 2]
    assert results.pairwise()[["dataset", "ranked_by"]].values.tolist() == [
        ["classes", "accuracy"],
        ["values", "rmse"],
    ]
    assert "accuracy on classes" in results.verdict()
    assert "RMSE on values" in results.verdict()


@pytest.mark.parametrize("splits", [fixed(30), k_fold(np.arange(60) % 2, np.arange(60), 5, 1, 0)])
def test_a_metric_that_takes_no_weights_gets_the_same_tests(predicted, splits):
    labels = np.arange(60) % 2
    a, b = (labels - 0.5) * [[2], [1]] + np.random.default_rng(1).normal(size=(2, 60))
    results = predicted(labels, {"a": a, "b": b}, splits)
    plain = replace(results, metrics={"auc": replace(results.metrics["auc"], weighted=None)})
    columns = ["low", "p_value", "p_cautious"]
    assert plain.pairwise()[columns].values == pytest.approx(results.pairwise("auc")[columns].values)
