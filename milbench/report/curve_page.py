"""The files that `milbench curve` leaves in its folder."""

from dataclasses import replace
from pathlib import Path

from milbench.analysis.curves import Curves
from milbench.data.files import OutputFolder, is_page
from milbench.data.spreadsheet import write_csv
from milbench.report.curve_figures import figures
from milbench.report.curve_tables import headline, tables
from milbench.report.page import Payload, write_page
from milbench.report.vega import figure_files, save

_FIGURES = {"errors", "needed", "exponents", "conditions", "boxes"}
_TABLES = ("trials.csv", "curve.csv", "needed.csv", "exponents.csv")


def curve_folder(folder: Path, force: bool = False) -> OutputFolder:
    """Stops if a file would be lost, so call it before the trials too. A curve's page owns its folder."""
    page = folder / "index.html"
    owned = page.is_file() and is_page(page) and (folder / "trials.csv").is_file()
    outputs = OutputFolder(folder, "curve", force=force, is_own=lambda _: owned)
    outputs.check([page.name, *_TABLES])
    return outputs


def write_curves(curves: Curves, folder: Path, force: bool = False) -> None:
    outputs, charts = curve_folder(folder, force), figures(curves)
    frames = curves.trials, curves.errors(), curves.needed(), curves.exponents()
    pictures = replace(outputs, path=folder / "figures")
    with pictures.writing(figure_files(charts)), outputs.writing(["index.html", *_TABLES]):
        for name, frame in zip(_TABLES, frames, strict=True):
            write_csv(frame, folder / name)
        for name in figure_files(_FIGURES - set(charts)):  # Version 0.1.0 kept no list of its figures.
            if outputs.is_own and outputs.is_own(pictures.path / name):
                (pictures.path / name).unlink(missing_ok=True)
        save(charts, pictures.path)
        content = {"curves": curves, "headline": headline(curves), "tables": tables(curves), "charts": charts}
        write_page(folder / "index.html", "curve.html", Payload({}), True, **content)
