import io
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from rich.cells import cell_len
from rich.console import Console

import milbench
from milbench.analysis.leaderboard import Standings
from milbench.report import charts
from milbench.report.terminal import show


def shown(results, width=80):
    stream = io.StringIO()
    show(results, Console(file=stream, width=width, force_terminal=False))
    return stream.getvalue()


def test_many_metrics_fit_eighty_columns_and_none_is_cut(synthetic):
    results = synthetic(4, 2, 4, bags=40).with_metrics("f1", "mcc", "average_precision", "instance_auc")
    text = shown(results)
    assert max(map(cell_len, text.splitlines())) <= 80
    for metric in results.metrics:
        assert all(f"{mean:.3f}" in text for mean in results.leaderboard()[metric])


def test_names_messages_and_notes_are_printed_as_they_are_without_control_characters(awkward, markup):
    text = shown(awkward, 300)
    for before in ("failed ", "noted ", "C=", "read "):
        assert before + markup in text
    assert "learner-0 on data-0 (error, repeat 0, fold 0)" in text
    assert "\x1b" not in text


def test_a_run_of_several_tasks_has_a_board_and_a_verdict_for_each(mixed):
    text = shown(mixed, 300)
    boards = {part[0]: part.splitlines()[1] for part in text.split("\ndata-")[1:]}
    assert "auc" in boards["0"] and "rmse" not in boards["0"]
    assert boards["1"].split()[1] == "rmse" and "accuracy" not in boards["1"]
    assert boards["3"].split()[1:] == ["c_index", "time"]
    assert all(mixed.verdict(metric).splitlines()[0] in text for metric in ("accuracy", "rmse", "c_index"))


def test_a_run_says_what_it_reused_and_why_it_refitted(awkward, markup):
    text = shown(awkward, 300)
    assert "Reused 25 folds and fitted 5." in text
    assert f"{markup}: refitted 5 folds, because a.py changed." in text


def test_long_names_of_paired_data_sets_go_below_their_table(synthetic):
    results = synthetic(2, 1, 4, bags=40)
    names = [f"{'features/' * 9}{extractor}" for extractor in ("uni", "conch")]
    data = replace(results.datasets["data-0"], bag_ids=list(map(str, range(40))))
    records = [replace(record, dataset=name) for name in names for record in results.records]
    text = shown(replace(results, records=records, datasets=dict.fromkeys(names, data)), 300)
    assert re.search(r"\nlearner-0  set 1  set 2  \+0.000 .* cannot tell\n", text)
    assert f"Set 1 is {names[0]}. Set 2 is {names[1]}." in text


def test_reference_results_are_marked_and_their_times_are_not_ranked(synthetic):
    results = synthetic(2, 1, 4, bags=40)
    for record in results.records[:4]:
        record.outcome.facts, record.outcome.fit_seconds = {"reference": "0.2.0"}, float("nan")
    assert re.search(r"\nlearner-0 .* –  reference 0.2.0\n", shown(results, 200))
    (panel,) = charts.times(Standings(results)).panels
    assert [row["label"].split()[0] for row in panel["data"]["values"]] == ["learner-1"]


def test_a_fit_that_did_not_learn_and_a_foreign_learners_versions_are_shown(synthetic, tmp_path):
    results = synthetic(2, 1, 4, bags=40)
    for record in results.records[:3]:
        record.outcome.facts = {"did_not_learn": True, "versions": {"sawmil": "0.2.1"}}
    assert re.search(r"\nlearner-0 .* did not learn in 3 of 4 folds\n", shown(results, 200))
    page = results.report(tmp_path).read_text(encoding="utf-8")
    assert "did not learn in 3 of 4 folds" in page and "Versions for learner-0</dt><dd>sawmil 0.2.1" in page


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, None),
        ({"host": "other"}, "2 machines"),
        ({"device": "A100"}, "different devices (A100 and cpu)"),
        ({"started": "2024-12-31T10:00:00+00:00"}, "different runs"),
    ],
)
def test_times_that_were_not_measured_together_are_pointed_out(synthetic, change, words):
    results = replace(synthetic(2, 1, 4, bags=40), provenance={"started": "2025-01-01T10:00:00+00:00"})
    usual = {"host": "one", "device": "cpu", "started": "2025-01-01T10:00:01+00:00"}
    records = [
        replace(r, outcome=replace(r.outcome, **usual | (change if r.learner == "learner-0" else {})))
        for r in results.records
    ]
    found = re.search("The times come from (.*), so", shown(replace(results, records=records), 300))
    assert (found and found[1]) == words


def test_tests_of_assumptions_get_verdicts_and_no_part_in_the_ranks(tmp_path):
    results = milbench.compare(["majority", "sil"], ["assumption-standard", "musk1"], jobs=1)
    assert "did not learn" in shown(results)
    assert "did not learn (0.50, 0.50)" in results.report(tmp_path).read_text(encoding="utf-8")
    assert results.verdict().startswith("sil has the best accuracy on musk1")


def test_the_report_does_not_import_scipy_stats():
    code = "import sys, milbench.report.folder; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "scipy.stats" not in modules.split()


def test_a_notebook_gets_a_table_and_no_script(awkward):
    view = awkward._repr_html_()
    assert view.count("<tr>") == 4
    assert "<script" not in view
