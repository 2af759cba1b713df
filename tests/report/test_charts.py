"""The numbers in the tasks' charts, against other libraries."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix

from milbench import Fold
from milbench.analysis.leaderboard import Standings
from milbench.report.charts import labels
from milbench.report.fits import charts_of
from milbench_plugins.tasks.charts import survival_by_risk
from milbench_plugins.tasks.regression import Regression
from milbench_plugins.tasks.survival import survival_targets


def values_of(results, name, dataset=0):
    return charts_of(Standings(results).trials[dataset], 0)[name].specs[0]["data"]["values"]


def test_confusion_and_calibration_agree_with_scikit_learn_and_count_each_bag_once(synthetic):
    results = synthetic(1, 1, 4, 2, bags=200)
    once = results.predictions.query("repeat == 0")
    counts = [cell["bags"] for cell in values_of(results, "confusion")]
    assert counts == confusion_matrix(once["label"], once["prediction"]).ravel().tolist()
    observed, predicted = calibration_curve(once["label"], 1 / (1 + np.exp(-once["score"])), n_bins=10)
    points = values_of(results, "calibration")
    assert [point["observed"] for point in points] == pytest.approx(observed, rel=1e-5)
    assert [point["predicted"] for point in points] == pytest.approx(predicted, rel=1e-5)


def test_kaplan_meier_curves_agree_with_lifelines_whatever_the_scale_of_each_folds_risks():
    from lifelines import KaplanMeierFitter

    rng = np.random.default_rng(0)
    targets = survival_targets(rng.integers(1, 15, 120), rng.random(120) < 0.7)  # with many ties
    high = np.tile([False, True], 60)
    folds = [Fold(targets[n : n + 40], high[n : n + 40] + 10.0 * n) for n in (0, 40, 80)]
    for curve, members in zip(survival_by_risk(folds, [])["data"]["values"], (~high, high), strict=True):
        expected = (
            KaplanMeierFitter().fit(targets["time"][members], targets["event"][members]).survival_function_
        )
        assert curve["time"] == pytest.approx(expected.index)
        assert curve["survival"] == pytest.approx(expected.iloc[:, 0].to_numpy())


def test_predicted_against_true_shows_each_test_bag(synthetic):
    results = synthetic(1, 1, 4, bags=40, tasks=["regression"])
    (dots,) = charts_of(Standings(results).trials[0], 0)["predictions"].specs[0]["layer"][1]["data"]["values"]
    rows = results.predictions.sort_values("label")
    assert dots["true"] == pytest.approx(rows["label"].tolist(), rel=1e-5)
    assert dots["predicted"] == pytest.approx(rows["prediction"].tolist(), rel=1e-5)


def test_a_third_partys_task_brings_a_chart_and_a_broken_one_costs_nothing_else(synthetic, tmp_path):
    def residuals(folds, classes):
        errors = [{"error": error} for fold in folds for error in fold.predictions - fold.labels]
        encoding = {"x": {"field": "error", "bin": True, "title": "my error"}, "y": {"aggregate": "count"}}
        return {"title": "Residuals", "data": {"values": errors}, "mark": "bar", "encoding": encoding}

    class Mine(Regression):
        charts = {"broken": lambda folds, classes: 1 / 0, "residuals": residuals}

    results = synthetic(1, 1, 3, bags=30, tasks=["regression"])
    results = replace(results, datasets={"data-0": replace(results.datasets["data-0"], task=Mine())})
    with pytest.warns(UserWarning, match="The chart broken failed: ZeroDivisionError"):
        results.export(tmp_path)
        page = results.report(tmp_path).read_text(encoding="utf-8")
    assert "my error" in "".join(ElementTree.parse(tmp_path / "residuals-data-0.svg").getroot().itertext())
    assert "<h4>Residuals</h4>" in page


def test_a_heatmap_shows_the_predicted_class_on_the_slide_with_the_top_instance(slides):
    data = slides.datasets["data-0"]
    second = np.tile(np.arange(600) >= 300, 24)
    data = replace(data, slides=second.astype(int), instance_ids=np.where(second, "right", "left"))
    by_class = np.zeros((600, 2))
    by_class[10, 0] = by_class[590, 1] = 1
    records = [
        replace(r, outcome=replace(r.outcome, instance_scores=np.tile(by_class, (len(r.split.test), 1))))
        for r in slides.records
    ]
    trials = Standings(replace(slides, records=records, datasets={"data-0": data})).trials[0]
    panels = charts_of(trials, 0)["heatmaps"].specs
    assert [panel["title"]["text"].split(": ")[1] for panel in panels] == ["right", "right", "left", "left"]
    assert {len(panel["data"]["values"][0]["value"]) for panel in panels} == {300}


def test_a_heatmap_leaves_out_instances_whose_place_is_not_known(slides):
    data = slides.datasets["data-0"]
    coordinates = data.coordinates.copy()
    coordinates[::600, 0] = np.nan
    trials = Standings(replace(slides, datasets={"data-0": replace(data, coordinates=coordinates)})).trials[0]
    cells = charts_of(trials, 0)["heatmaps"].specs[0]["data"]["values"][0]
    hottest = np.argmax(cells["value"])
    assert (len(cells["value"]), cells["x"][hottest], cells["y"][hottest]) == (599, 7, 3)


@given(
    st.lists(
        st.lists(st.sampled_from(["kernel=rbf", "C=1", "C=10", "scale=standard"]), max_size=4), min_size=1
    )
)
def test_different_names_get_different_labels(settings):
    names = list(dict.fromkeys("a-learner:" + ",".join(parts) for parts in settings))
    assert len({label.replace("\n", "") for label in labels(names)}) == len(names)
