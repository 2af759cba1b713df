import json

import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index
from sklearn import metrics

import milbench
from milbench import Dataset, InputError, fit, predict


class FirstFeature:
    """Predicts from each bag's largest first feature, and remembers what it was fitted on."""

    def __init__(self, shift=0.0):
        self.shift = shift

    def fit(self, bags, labels):
        self.seen_ = [bag[0, 1] for bag in bags]
        self.n_classes_ = len(set(labels.tolist())) if labels.dtype.kind == "i" else 0

    def instance_scores(self, bags):
        return [bag[:, 0] + self.shift for bag in bags]

    def decision_function(self, bags):
        return np.array([scores.max() for scores in self.instance_scores(bags)])

    def predict(self, bags):
        values = self.decision_function(bags)
        return np.clip(np.ceil(values), 0, self.n_classes_ - 1) if self.n_classes_ else values


def table(seed, count=30):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"bag": np.repeat([f"m{seed}-{n}" for n in range(count)], 2)})
    frame = frame.assign(a=rng.normal(size=2 * count), b=rng.normal(size=2 * count))
    best = frame.groupby("bag", sort=False)["a"].transform("max")
    return frame.assign(y=best + np.repeat(rng.normal(0, 0.7, count), 2))


def per_bag(frame, column):
    return frame.groupby("bag", sort=False)[column].max().to_numpy()


def test_a_regression_predicts_values_and_is_tested_on_labelled_bags(tmp_path):
    grouped = table(0).assign(series=np.arange(60) // 4)  # The new bags will lack this column.
    fit(FirstFeature(), grouped, label="y", group="series").save(tmp_path / "model")
    found, truth, best = predict(tmp_path / "model", table(1)), per_bag(table(1), "y"), per_bag(table(1), "a")
    assert found.bags["prediction"].tolist() == best.tolist()
    assert found.metrics["r2"] == pytest.approx(metrics.r2_score(truth, best))
    assert predict(tmp_path / "model", table(1).drop(columns="y")).metrics == {}


@pytest.mark.parametrize("threshold", [0.5, "median"])
def test_new_labels_are_cut_where_the_training_labels_were(threshold):
    cut = np.median(per_bag(table(0), "y")) if threshold == "median" else threshold
    new = table(1).assign(y=table(1)["y"] + 1)
    new = new[(new["y"] - cut).abs() > 0.1]
    found = predict(fit(FirstFeature(), table(0), label="y", threshold=threshold), new)
    assert found.metrics["auc"] == pytest.approx(
        metrics.roc_auc_score(per_bag(new, "y") >= cut, per_bag(new, "a"))
    )


def test_grades_come_back_by_name():
    def graded(seed):
        return table(seed).assign(y=np.array(["low", "mid", "high"])[np.digitize(table(seed)["y"], [0, 1])])

    found = predict(fit(FirstFeature(), graded(0), label="y", order=["low", "mid", "high"]), graded(1))
    expected = np.clip(np.ceil(per_bag(table(1), "a")), 0, 2).astype(int)
    assert found.bags["prediction"].tolist() == np.array(["low", "mid", "high"])[expected].tolist()
    truth = np.digitize(per_bag(table(1), "y"), [0, 1])
    kappa = metrics.cohen_kappa_score(truth, expected, weights="quadratic")
    assert found.metrics["quadratic_kappa"] == pytest.approx(kappa)


def test_survival_gives_a_risk():
    def followed(seed):
        bags = table(seed)
        return Dataset(
            bags[["a", "b"]].to_numpy().reshape(30, 2, 2),
            np.exp(-per_bag(bags, "y")),
            events=np.arange(30) % 4 > 0,
        )

    found, new = predict(fit(FirstFeature(), followed(0)), followed(1)), followed(1).labels
    expected = concordance_index(new["time"], -per_bag(table(1), "a"), new["event"])
    assert found.metrics == {"c_index": pytest.approx(expected)}


def classed(seed):
    return table(seed).assign(y=np.where(table(seed)["y"] > 0.5, "active", "inactive"))


def test_metrics_leave_out_the_bags_that_were_fitted_on_and_those_with_no_label():
    model, new = fit(FirstFeature(), classed(0), label="y", positive="active"), classed(1)
    new.loc[:3, "y"] = None
    found = predict(model, pd.concat([classed(0), new]))
    assert (len(found.bags), found.tested_on) == (
        60,
        "28 labelled bags, without the 30 that it was fitted on",
    )
    expected = metrics.roc_auc_score(per_bag(new[4:], "y") == "active", per_bag(new[4:], "a"))
    assert found.metrics["auc"] == pytest.approx(expected)
    assert "no test" in predict(model, classed(0)).tested_on
    with pytest.warns(UserWarning, match='no metrics.*"activ"'):
        assert len(predict(model, classed(1).replace("active", "activ")).bags) == 30


def test_fit_leaves_out_the_test_bags_of_one_given_split_and_shuffles_the_rest():
    bags = np.random.default_rng(0).normal(size=(12, 1, 2))
    bags[:, 0, 1] = np.random.default_rng(1).permutation(12)
    first, second = (np.arange(8), np.arange(8, 12)), (np.arange(4, 12), np.arange(4))

    def fitted(splits, **options):
        return fit(FirstFeature(), Dataset(bags, np.arange(12) % 2, splits=splits), **options)

    model = fitted([first])
    assert sorted(model.learner.seen_) == sorted(bags[:8, 0, 1])
    assert model.learner.seen_ != bags[:8, 0, 1].tolist()
    assert "Left out the 4 test bags" in model.notes[0]
    assert len(fitted([first, second]).learner.seen_) == 12
    everything = fit(FirstFeature(), Dataset(bags, np.arange(12) % 2, splits=[first]), splits=False)
    assert (len(everything.learner.seen_), everything.notes) == (12, ())


def test_an_ensemble_averages_its_models(tmp_path):
    for shift in (-1, 0, 0.4):
        fit(FirstFeature(shift), classed(0), label="y", positive="active").save(
            tmp_path / "some" / f"{shift}.milbench"
        )
    found, best = predict(tmp_path, classed(1)), per_bag(table(1), "a") - 0.2
    assert found.bags["score"].tolist() == pytest.approx(best)
    assert found.bags["prediction"].tolist() == np.where(best > 0, "active", "inactive").tolist()
    assert found.instances["score"].tolist() == pytest.approx(table(1)["a"] - 0.2)

    fit(FirstFeature(), table(0), label="y").save(tmp_path / "other" / "regression.milbench")
    with pytest.raises(InputError, match=r"(?s)Name one of these folders.*other.*some"):
        predict(tmp_path, classed(1))
    with pytest.raises(InputError, match="differ in their task"):
        predict([tmp_path / "some", tmp_path / "other"], classed(1))


@pytest.fixture
def slides():
    """Two slides on a grid of 224 pixels. The hot spots are at (448, 0) and (1000, 1224)."""
    return Dataset(
        [[[0, 0], [-1, 0], [5, 0]], [[0, 0], [3, 0]]],
        bag_ids=["A/1", "b"],
        coordinates=[[[0, 0], [224, 0], [448, 0]], [[1000, 1000], [1000, 1224]]],
        instance_ids=["p", "q", "r", "s", "t"],
        feature_names=["a", "b"],
    )


def test_instances_have_their_own_ids_and_places_and_each_bag_its_key_instance(slides):
    found = predict(fit(FirstFeature(), classed(0), label="y", positive="active"), slides)
    assert found.bags["key_instance"].tolist() == ["r", "t"]
    assert found.instances.iloc[-1].to_dict() == {
        "bag": "b", "instance": 1, "score": 3, "instance_id": "t", "x": 1000, "y": 1224,
    }  # fmt: skip


def test_each_slide_gets_geojson_tiles_which_go_with_their_predictions(slides, tmp_path):
    model = fit(FirstFeature(), classed(0), label="y", positive="active")
    first, second = predict(model, slides).to_geojson(tmp_path / "scores-geojson")
    assert (first.parent.name, second.name) == ("scores-geojson", "b.geojson")
    tile = json.loads(second.read_text())["features"][1]
    assert tile["geometry"]["coordinates"] == [
        [[1000, 1224], [1224, 1224], [1224, 1448], [1000, 1448], [1000, 1224]]
    ]
    assert tile["properties"] == {"objectType": "tile", "measurements": {"score": 3}}
    predict(model, classed(1)).to_csv(tmp_path / "scores.csv")
    assert not first.exists()


def test_tiles_keep_every_digit_and_one_whose_place_is_not_known_is_left_out(tmp_path):
    places = [[0.5, 1e-7], [np.nan, 0], [2.5, 1e-7]]
    slide = Dataset([[[1 / 3, 0], [1, 0], [-1e30, 0]]], coordinates=[places], feature_names=["a", "b"])
    model = fit(FirstFeature(), classed(0), label="y", positive="active")
    (file,) = predict(model, slide).to_geojson(tmp_path)
    tiles = json.loads(file.read_text())["features"]
    assert [tile["properties"]["measurements"]["score"] for tile in tiles] == [1 / 3, -1e30]
    assert tiles[0]["geometry"]["coordinates"][0][:3] == [[0.5, 1e-7], [2.5, 1e-7], [2.5, 2 + 1e-7]]


@pytest.mark.parametrize("name", ["plain", "=1+1", 'a,"b"\r\nc', "名"])
def test_the_file_of_instances_holds_their_table_and_no_formula(tmp_path, name):
    rows = np.random.default_rng(0).normal(size=(2, 2, 2))
    data = Dataset(rows, bag_ids=[name, "z"], instance_ids=[name, "q", "r", "s"], feature_names=["a", "b"])
    found = predict(fit(FirstFeature(), classed(0), label="y", positive="active"), data)
    written = pd.read_csv(found.to_csv(tmp_path / "scores.csv")[1], float_precision="round_trip")
    assert written.to_dict("list") == found.instances.replace("=1+1", "'=1+1").to_dict("list")


def test_models_that_give_no_scores_vote_and_a_tie_is_positive():
    class Voter(FirstFeature):
        capabilities = milbench.Capabilities(scores=False)

    best = per_bag(table(1), "a")
    for shifts, deciding in (((-1, -0.5, 2), -0.5), ((-1, 0), 0)):
        models = [fit(Voter(shift), classed(0), label="y", positive="active") for shift in shifts]
        assert (predict(models, classed(1)).bags["prediction"] == "active").tolist() == list(
            best + deciding > 0
        )


def test_each_folds_saved_model_gives_that_folds_predictions_and_a_reused_fold_keeps_it(tmp_path):
    data = milbench.load(classed(0), label="y", positive="active")
    for _ in range(2):
        results = milbench.compare(
            {"sil": "sil"}, {"assay": data}, folds=3, jobs=1, out=tmp_path, save_models=True
        )
    folder, scores = tmp_path / "models/run-2/assay/sil", []
    for fold, rows in results.predictions.groupby("fold"):
        found = predict(folder / f"repeat-0-fold-{fold}.milbench", data)
        assert found.bags["score"][rows["bag"]].tolist() == pytest.approx(rows["score"].tolist())
        assert found.metrics["auc"] == pytest.approx(results.scores["auc"][fold])
        scores.append(found.bags["score"])
    assert predict(tmp_path, data).bags["score"].tolist() == pytest.approx(np.mean(scores, axis=0))
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "instances.parquet"), results.instances)
