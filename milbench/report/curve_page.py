"""The files that `milbench curve` leaves in its folder."""

from pathlib import Path

from milbench.analysis.curves import Curves
from milbench.report.curve_figures import figures
from milbench.report.curve_tables import headline, tables
from milbench.report.figures import inline_svg, save_figure
from milbench.report.folder import write_frame
from milbench.report.page import write_page

_FIGURES = ("errors", "needed", "exponents", "conditions", "boxes")


def write_curves(curves: Curves, folder: Path) -> None:
    frames = {
        "trials": curves.trials,
        "curve": curves.errors(),
        "needed": curves.needed(),
        "exponents": curves.exponents(),
    }
    for name, frame in frames.items():
        write_frame(frame, folder / f"{name}.csv")
    drawn = figures(curves)
    for name in _FIGURES:
        if name in drawn:
            save_figure(drawn[name], folder / "figures" / name)
        else:  # One from an earlier run would pass for a part of this one.
            for kind in ("svg", "pdf"):
                (folder / "figures" / f"{name}.{kind}").unlink(missing_ok=True)
    write_page(
        folder / "index.html",
        "curve.html",
        curves=curves,
        headline=headline(curves),
        tables=tables(curves),
        figures={name: inline_svg(folder / "figures" / f"{name}.svg") for name in drawn},
    )
