import csv
import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from pypdf import PdfReader

from milbench import InputError
from milbench.data.files import replacing
from milbench.report import exports, vega
from milbench.report.folder import write_outputs
from milbench.report.markup import latex, markdown
from milbench.report.rankings import Rankings
from milbench.report.table import Table, number


@pytest.fixture(scope="module")
def exported(awkward, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    assert awkward.export(folder) == sorted(folder.glob("[!.]*"))
    write_outputs(awkward, folder)
    return folder


def test_each_figure_comes_as_svg_and_as_pdf(exported):
    figures = list(exported.glob("*.svg"))
    assert len(figures) == 10
    for path in figures:
        assert "learner-1" in "".join(ElementTree.parse(path).getroot().itertext())
        assert path.with_suffix(".pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("name", ["scores", "leaderboard", "ranking", "pairwise"])
def test_a_name_is_no_formula_in_a_spreadsheet(exported, markup, name):
    with (exported / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert f"'{markup}" in cells
    assert markup not in cells


def test_a_papers_table_marks_a_mean_that_lacks_folds(exported, awkward):
    mean = awkward.scores.query("learner == 'learner-0' and dataset == 'data-0'")["auc"].mean()
    lines = (exported / "scores-auc.tex").read_text(encoding="utf-8").splitlines()
    assert rf"learner-0 & ({mean:.3f}) \\" in lines
    assert "failed 1 of 10 folds" in (exported / "verdict.md").read_text(encoding="utf-8")


def test_latex_uses_booktabs_and_keeps_text_as_text():
    table = Table(["name", "f_1"], [["[a]\n\\input{x} 5% & $#~^<", number(0.5, tone="best")]])
    assert latex(table).splitlines() == [
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        *(r"\begin{tabular}{lr}", r"\toprule", r"name & f\_1 \\", r"\midrule"),
        r"{[}a{]} \textbackslash{}input\{x\} 5\% \& \$\#\textasciitilde{}\textasciicircum{}\textless{}"
        r" & \textbf{0.500} \\",
        *(r"\bottomrule", r"\end{tabular}}"),
    ]


def test_a_wide_table_is_folded_and_loses_no_cell():
    cells = [[f"row {row}", *(number(100 * row + column) for column in range(30))] for row in (1, 2)]
    lines = latex(Table(["name", *(f"c{column}" for column in range(30))], cells)).splitlines()
    assert max(map(len, lines)) < 135
    for name, expected in (("name", [f"c{n}" for n in range(30)]), ("row 2", [c.text for c in cells[1][1:]])):
        parts = [line.removesuffix(r" \\").split(" & ")[1:] for line in lines if line.startswith(name)]
        assert [text for part in parts for text in part] == expected


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="needs pdflatex")
def test_the_tables_of_nine_learners_on_15_data_sets_compile_and_fit_a_page(synthetic, markup, tmp_path):
    tables = dict(exports._tables(Rankings(synthetic(9, 15, 5, bags=40))))
    assert tables["means-auc"].headings[0] == "data set" and len(tables["means-auc"].rows) == 15
    tables["odd"] = Table(["name"], [[markup.removesuffix("名")], ["[a] *b"]])
    body = "".join(rf"\begin{{table}}{latex(t)}\end{{table}}\clearpage" for t in tables.values() if t.rows)
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    (tmp_path / "a.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}", encoding="utf-8")
    log = subprocess.check_output(["pdflatex", "-interaction=nonstopmode", "a.tex"], cwd=tmp_path)
    assert b"Output written" in log and b"Overfull" not in log and b"too large" not in log


@given(st.text("ab\\`*_[]()|~$#<>&;!", min_size=1))
def test_markdown_shows_any_name_as_it_is(name):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown(Table(["h", "i"], [[name, "z"]])))
    cells = [
        [(part.type, part.content) for part in token.children] for token in tokens if token.type == "inline"
    ]
    assert cells == [[("text", text)] for text in ("h", "i", name, "z")]


def test_a_users_file_is_replaced_only_with_force_and_an_earlier_export_goes(synthetic, tmp_path):
    results = synthetic(1, 1, 3, bags=30, tasks=["survival"])
    for name in ("index.html", "ranking.csv"):
        (tmp_path / name).write_text("mine")
    for write in (results.report, results.export):
        with pytest.raises(InputError, match="force"):
            write(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine", "mine"]
    results.report(tmp_path, force=True)
    results.report(tmp_path)
    assert tmp_path / "survival-data-0.pdf" in results.export(tmp_path, force=True)
    synthetic(1, 1, 3, bags=30, tasks=["regression"]).export(tmp_path)
    assert not (tmp_path / "survival-data-0.pdf").exists()


def test_the_tables_of_a_mixed_run_hold_each_data_set_once_whichever_metric_is_first(
    mixed, tmp_path, monkeypatch
):
    monkeypatch.setattr(exports, "_charts", lambda rankings: [])
    for results in (mixed, mixed.with_metrics("c_index")):
        results.export(tmp_path)
        assert pd.read_csv(tmp_path / "leaderboard.csv")["dataset"].value_counts().tolist() == [3] * 4
        pairs = pd.read_csv(tmp_path / "pairwise.csv").query("dataset != 'all'")
        assert pairs["dataset"].value_counts().tolist() == [3] * 4


def test_figures_that_several_processes_draw_each_get_their_own_file(tmp_path, monkeypatch):
    monkeypatch.setattr(vega, "_CHARTS_PER_WORKER", 2)
    charts = {name: vega.Chart(name, [{"mark": "point", "title": name}]) for name in ("one", "two", "three")}
    vega.save(charts, tmp_path)
    for name in charts:
        assert "".join(ElementTree.parse(tmp_path / f"{name}.svg").getroot().itertext()) == name
        assert PdfReader(tmp_path / f"{name}.pdf").pages[0].extract_text().strip() == name


def test_a_write_that_fails_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "index.html"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError("The disk is full.")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("index.html", "old")]
