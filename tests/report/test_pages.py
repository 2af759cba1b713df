"""A run's report, in Chromium."""

import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import milbench
from milbench.report.folder import write_outputs
from milbench.results.outcome import Outcome

from .browsing import PHONE, choose, drawn, marks, rows_of, text_faults

SETTINGS = [f"my-long-learner:kernel=rbf,gamma=0.125,C={c},scaling=standard,iterations=500" for c in (1, 10)]


@pytest.fixture(scope="module")
def wide(synthetic, tmp_path_factory):
    """Eight learners on 15 data sets, with long names. Two settings of one learner predict alike."""
    results = synthetic(8, 15, 4, bags=40)
    names = dict(zip(["learner-6", "learner-7"], SETTINGS, strict=True))
    names |= {name: f"newsgroups_{name}_set" for name in results.datasets}
    twins = {(r.dataset, r.split.fold): r for r in results.records if r.learner == "learner-6"}
    records = [
        replace(twins[r.dataset, r.split.fold] if r.learner == "learner-7" else r, learner=r.learner)
        for r in results.records
    ]
    results = replace(
        results,
        records=[
            replace(r, learner=names.get(r.learner, r.learner), dataset=names[r.dataset]) for r in records
        ],
        learners=[names.get(name, name) for name in results.learners],
        datasets={names[name]: data for name, data in results.datasets.items()},
    )
    folder = tmp_path_factory.mktemp("wide")
    write_outputs(results, folder)
    return results, folder / "index.html"


def test_the_page_has_every_section_and_users_text_stays_text(visit, awkward, markup):
    page = visit(awkward)
    choose(page, a=markup, data=f"../{markup}")
    assert page.locator("nav a").all_inner_texts() == [
        *("Verdict", "Leaderboard", "Pairwise tests", "Time", "Head to head", "Predictions", "Instances"),
        *("Hard bags", "Tuning", "Learners' notes", "Failures", "Reproduce"),
    ]
    text = page.locator("main").inner_text()
    for before in ("failed ", "Traceback ", "noted ", "C=", "made by ", "read ", "milbench run ", "A is "):
        assert before + markup in text
    assert "CC BY 4.0" in text and "numpy 2.1" in text
    assert "lab-7" not in page.content()
    page.locator("[aria-label='Confusion matrix'] .mark-rect path").nth(3).hover(position={"x": 5, "y": 5})
    assert markup in page.locator("#vg-tooltip-element.visible").inner_text()
    page.locator("#predictions button", has_text="script").click()
    assert sorted(line["opacity"] for line in marks(page, "[aria-label^=ROC] .mark-line path"))[-1] == 1
    assert page.locator("script").count() == 3


def test_the_numbers_are_those_of_the_scores_and_of_pairwise_for_every_metric(visit, wide):
    results, path = wide
    page, scores, data = visit(path), pd.read_csv(path.with_name("scores.csv")), list(results.datasets)[3]
    for metric in results.metrics:
        choose(page, metric=metric, data="All data sets", a="learner-5", b="learner-0")
        means = scores.groupby(["learner", "dataset"])[metric].mean()
        for row in rows_of(page, "leaderboard", 1):
            for name in results.datasets:
                assert float(row[name]) == pytest.approx(means[row["learner"], name], abs=5.01e-4)
        pairs = results.pairwise(metric).query("a == 'learner-0' and b == 'learner-5'").set_index("dataset")
        shown = {
            row["data set"].replace("Across data sets", "all"): row for row in rows_of(page, "head-to-head")
        }
        assert set(shown) == set(pairs.index)
        for name, pair in pairs.iterrows():
            row = shown[name]
            assert float(row["A – B"]) == pytest.approx(-pair.difference, abs=5.01e-4)
            assert row["wins–ties–losses"] == f"{pair.losses}–{pair.ties}–{pair.wins}"
            for heading, p_value in (("p", pair.p_value), ("verdict p", pair.p_cautious)):
                assert float(row[heading].strip("<")) == pytest.approx(max(p_value, 0.001), rel=0.05)
            assert row["finding"] == {"learner-5": "A is better", "": "cannot tell"}[pair.better]
        ends = [float(end) for end in shown[data]["95% interval"].split(" to ")]
        assert ends == pytest.approx([-pairs.high[data], -pairs.low[data]], abs=5.01e-4)


def test_one_choice_holds_for_the_whole_page_and_survives_a_reload(visit, wide):
    page, data = visit(wide[1]), list(wide[0].datasets)[2]
    choose(page, metric="auc", data=data, a="learner-1", b=SETTINGS[0])
    page.get_by_role("link", name="Time").click()
    page.reload()
    assert set(drawn(page).locator("h3").all_inner_texts()) - {"Data and credit"} == {
        *(f"By AUC, on {data}", f"A is learner-1, and B is {SETTINGS[0]}", f"ROC curves on {data}"),
        *(f"learner-1 on {data}", f"{SETTINGS[0]} on {data}", f"On {data}"),
    }
    assert page.locator(".verdict p").first.inner_text() == wide[0].verdict("auc").splitlines()[0]


def test_print_keeps_every_column(visit, wide):
    results, page = wide[0], visit(wide[1], {"width": 700, "height": 1000})
    expected = rows_of(page, "head-to-head")
    page.emulate_media(media="print")
    edges = page.locator("td:visible, svg").evaluate_all(
        "all => all.map(e => e.getBoundingClientRect().right)"
    )
    assert max(edges) <= 700
    assert set(results.datasets) <= set(page.locator("#leaderboard th:visible").all_inner_texts())
    text = "".join(sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages)
    for row in expected:
        assert "".join("".join(row.values()).split()) in "".join(text.split())


def test_on_a_phone_charts_can_be_read_and_a_long_name_leaves_room_for_the_matrix(visit, wide):
    page = visit(wide[1], PHONE)
    assert page.locator("svg").count() >= 8
    assert text_faults(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert page.locator(".scroll.matrix td").first.bounding_box()["width"] < 0.4 * PHONE["width"]


def test_a_curve_under_another_is_picked_out_by_keyboard_or_by_a_tap(visit, wide):
    page = visit(wide[1])
    figure = page.locator("figure[aria-label^=ROC]")
    for name, press in zip(SETTINGS, (lambda b: b.press("Enter"), lambda b: b.click()), strict=True):
        press(figure.get_by_role("button", name=name))
        figure.locator(".mark-line path[opacity='0.06']").first.wait_for(state="attached")
        (strong,) = [line for line in marks(figure, ".mark-line path") if line["opacity"] == 1]
        assert strong["name"].startswith(f"{name} (")


def test_settings_of_one_learner_keep_the_part_that_differs(visit, wide):
    labels = visit(wide[1]).locator("[aria-label='Mean ranks'] text").all_text_contents()
    assert sorted(re.findall(r"C=\d+", " ".join(labels))) == ["C=1", "C=10"]


def test_a_wide_table_keeps_its_row_names_and_signed_numbers_sort_as_numbers(visit, wide):
    page = visit(wide[1])
    table = page.locator("#leaderboard .scroll").nth(1)
    assert table.evaluate("box => (box.scrollLeft = 900, box.scrollLeft)") > 500
    assert table.locator("td").first.bounding_box()["x"] == table.bounding_box()["x"]
    choose(page, data=next(iter(wide[0].datasets)))
    for section, heading in (("pairwise", "4"), ("head-to-head", "A – B")):
        page.locator(f"#{section} th:visible").get_by_text(heading, exact=True).first.press("Enter")
        values = [float(row[heading]) for row in rows_of(page, section) if row[heading]]
        assert values == sorted(values)
    assert [row["4"] for row in rows_of(page, "pairwise")][-1] == ""
    assert {row["4"][:1] for row in rows_of(page, "pairwise")} == {"-", "+", ""}


def test_a_learner_has_one_colour_in_every_chart(visit, wide):
    page, seen = visit(wide[1]), set()
    for data in ("All data sets", list(wide[0].datasets)[5]):
        choose(page, data=data)
        for mark in marks(
            page, ":is(#leaderboard, #time) .mark-symbol path, [aria-label^=ROC] .mark-line path"
        ):
            if found := re.match(r"learner-\d", mark.get("label") or mark.get("name", "")):
                seen.add((found[0], mark["stroke"]))
    assert len(seen) == len({colour for _, colour in seen}) == 6


def test_the_dark_theme_reaches_the_charts_but_not_the_paper(visit, wide):
    page = visit(wide[1])

    def brightness(selector, style):
        colour = page.locator(selector).first.evaluate(f"e => getComputedStyle(e).{style}")
        return np.mean([int(part) for part in re.findall(r"\d+", colour)])

    page.emulate_media(color_scheme="dark")
    assert brightness("body", "backgroundColor") < 50 and brightness("svg text", "fill") > 200
    page.emulate_media(media="print")
    assert brightness("body", "backgroundColor") > 200 and brightness("svg text", "fill") < 50


def test_the_chart_of_ranks_marks_exactly_the_learners_that_the_leader_beats(visit, wide):
    results, page = wide[0], visit(wide[1])
    order = results.ranking()["learner"].tolist()
    won = results.pairwise().query("dataset == 'all' and better == @order[0]")
    beaten = [name in {*won.a, *won.b} - {order[0]} for name in order]
    assert [
        not dot["fillOpacity"] for dot in marks(page, "[aria-label='Mean ranks'] .mark-symbol path")
    ] == beaten
    assert 1 < sum(beaten) < len(order) - 1
    spans = [[line["low"], line["high"]] for line in marks(page, "#leaderboard .role-mark.mark-rule line")]
    assert spans == results.ranking()[["rank_low", "rank_high"]].to_numpy().tolist()


def test_each_task_brings_its_charts_and_its_metric(visit, mixed):
    page = visit(mixed, PHONE)
    for data, metric, titles in (
        ("data-0", "accuracy", ["Confusion matrix", "Calibration"]),
        ("data-1", "RMSE", ["Predicted against true"]),
        ("data-2", "accuracy", ["Confusion matrix"]),
        ("data-3", "c.index", ["Survival by predicted risk"]),
    ):
        choose(page, data=data)
        assert re.fullmatch(
            f"By {metric}, on {data}", page.locator("#leaderboard h3").inner_text(), re.IGNORECASE
        )
        assert page.locator(".card:has(svg) h4").all_inner_texts() == 2 * titles
        assert text_faults(page) == []


def test_heatmaps_show_the_most_and_least_certain_slides_with_their_hot_spots(visit, slides):
    page = visit(slides)
    choose(page, a="learner-0")
    positive = slides.predictions.query("learner == 'learner-0' and prediction == 1").set_index("bag")[
        "score"
    ]
    panels = page.locator("[aria-label=Heatmaps]").first.locator("svg")
    for place, bag in enumerate((positive.idxmax(), positive.idxmin())):
        assert f"slide-{bag}" in panels.nth(place).locator("text").all_text_contents()
    hottest = max(marks(panels.first, ".role-mark.mark-rect path"), key=lambda cell: cell["value"])
    assert (hottest["x"], hottest["y"]) == (7, 3)
    assert page.locator("[aria-label=Training]").first.locator(".mark-line path").count() == 2 * 4


def test_a_cohort_is_a_data_set_of_the_page_the_terminal_and_the_exports(visit, synthetic, tmp_path):
    results = synthetic(2, 1, 4, bags=40)
    data, rng = results.datasets["data-0"], np.random.default_rng(0)
    for record in results.records:
        predictions = np.where(rng.random(40) < 0.7, data.labels, 1 - data.labels)
        record.outcome.cohorts["cptac"] = Outcome("ok", predictions=predictions)
        record.cohort_values["cptac"] = {"accuracy": np.mean(predictions == data.labels)}
    results = replace(results, datasets={"data-0": replace(data, cohorts={"cptac": data})})
    means = results.scores.query("cohort == 'cptac'").groupby("learner")["accuracy"].mean()
    page = visit(results)
    choose(page, data="data-0, cohort cptac")
    results.export(tmp_path / "paper")
    table = (tmp_path / "paper/leaderboard-data-0-cohort-cptac.tex").read_text(encoding="utf-8")
    for row in rows_of(page, "leaderboard"):
        assert row["accuracy"].startswith(mean := f"{means[row['learner']]:.3f}")
        assert mean in table and mean in str(results).partition("cohort cptac")[2]
    assert [row["data set"] for row in rows_of(page, "head-to-head")] == ["data-0", "data-0, cohort cptac"]


def test_a_slide_study_shows_patients_sites_extractors_and_the_focus(visit):
    slides = "slides:bags=40,bag_size=9,dims=4"
    data = {"uni": slides, "conch": f"{slides},extractor=1"}
    results = milbench.compare(["nsk", "sil", "majority"], data, by="site", focus="majority", folds=3, jobs=1)
    page = visit(results)
    choose(page, metric="auc", data="uni, by group")

    def agree(texts, values):
        return [float(text.split()[0]) for text in texts] == pytest.approx(list(values), abs=5.01e-4)

    board = results.leaderboard("auc", level="group").query("dataset == 'uni'")
    assert agree([row["auc"] for row in rows_of(page, "leaderboard")], board["auc"])
    sites = results.subgroups().query("learner == 'sil'")
    assert agree([row["sil"] for row in rows_of(page, "subgroups")], sites["auc"])
    assert agree(
        [row["A – B"] for row in rows_of(page, "data-pairs")], results.pairwise("auc", of="data").difference
    )
    assert [row["A"] for row in rows_of(page, "pairwise")] == ["majority", "majority"]
    for a, focus in (("majority", "majority"), ("nsk", None)):
        choose(page, a=a, b="sil")
        (p_value,) = (
            results.pairwise("auc", focus=focus)
            .query("dataset == 'uni' and a == @a and b == 'sil'")
            .p_cautious
        )
        (row,) = (row for row in rows_of(page, "head-to-head") if row["data set"] == "uni")
        assert float(row["verdict p"].strip("<")) == pytest.approx(max(p_value, 0.001), rel=0.05)


@pytest.mark.parametrize("learners", [1, 2])
def test_a_run_in_which_every_fold_failed_has_a_page_and_exports(visit, synthetic, tmp_path, learners):
    results = synthetic(learners, learners, 3, bags=30)
    records = [replace(r, outcome=Outcome("crash", "It died."), values={}) for r in results.records]
    results = replace(results, records=records)
    assert "It died." in visit(results).locator("#failures").inner_text()
    assert "every fold failed" in str(results)
    assert tmp_path / "verdict.md" in results.export(tmp_path)


def test_the_metric_is_plotted_against_each_swept_parameter(visit, tmp_path):
    (tmp_path / "sweep.toml").write_text("""
        learners = [{ name = "nsk", C = [100, 0.01] }]
        data = [{ name = "witnesses", bags = 30, bag_size = [6, 2] }]
        folds = 3
    """)
    results = milbench.compare(suite=tmp_path / "sweep.toml", jobs=1)
    page = visit(results)
    choose(page, metric="auc")
    scores = results.scores
    expected = {
        **scores.groupby(["learner", "bag_size"])["auc"].mean(),
        **scores.groupby(["dataset", "C"])["auc"].mean(),
    }
    dots = {(dot["name"], dot["x"]): dot["y"] for dot in marks(page, "#sweeps .mark-symbol path")}
    assert dots == pytest.approx(expected, rel=1e-5)
    assert page.locator("#sweeps svg").count() == 2
