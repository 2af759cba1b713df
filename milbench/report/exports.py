"""The report's tables and figures as files, for a paper."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D

from milbench.analysis.caveats import caveats
from milbench.analysis.leaderboard import Standings
from milbench.analysis.pairwise import Pairwise
from milbench.analysis.verdict import verdict
from milbench.data.files import write_text
from milbench.report import boards, charts
from milbench.report.drawing import FONT_SIZE, Drawing
from milbench.report.duels import pair_list
from milbench.report.figures import literal, save_figure, styled
from milbench.report.folder import write_frame
from milbench.report.markup import latex, markdown, markdown_text
from milbench.report.table import Table

_POINTS_PER_PIXEL = 0.72


def write_exports(standings: Standings, folder: Path) -> list[Path]:
    """Returns the files that it wrote."""
    pairwise = Pairwise(standings)
    frames = {
        "leaderboard": standings.leaderboard(),
        "pairwise": pairwise.frame(),
        "ranking": standings.ranking(),
    }
    texts = {"verdict.md": "\n\n".join(map(markdown_text, verdict(pairwise) + caveats(standings))) + "\n"}
    for name, table in _tables(pairwise):
        if table.rows:
            texts |= {f"{name}.tex": latex(table), f"{name}.md": markdown(table)}
    paths = []
    for name, frame in frames.items():
        paths.append(folder / f"{name}.csv")
        write_frame(frame, paths[-1])
    for name, drawing in _drawings(pairwise):
        if drawing:
            texts[f"{name}.svg"] = drawing.svg()
            paths += save_figure(_as_figure(drawing), folder / name, ("pdf",))
    for name, text in texts.items():
        paths.append(folder / name)
        write_text(paths[-1], text)
    return sorted(paths)


def _tables(pairwise: Pairwise) -> Iterator[tuple[str, Table]]:
    standings = pairwise.standings
    yield "leaderboard", boards.leaderboard(standings)
    yield "assumptions", boards.assumptions(standings.run)
    for _, duels, order in pairwise.scopes()[:1]:
        yield "pairwise", pair_list(pairwise, duels, order, every_pair=True)
    is_wide = len(standings.trials) > len(standings.learners)  # and pages are tall
    for metric, stem in _file_names(standings.run.metrics).items():
        for kind, with_margins in (("scores", True), ("means", False)):
            table = boards.metric_by_dataset(standings, metric, with_margins)
            yield f"{kind}-{stem}", table.transposed("data set") if is_wide else table


def _drawings(pairwise: Pairwise) -> Iterator[tuple[str, Drawing | None]]:
    standings = pairwise.standings
    yield "critical-difference", charts.critical_difference(pairwise)
    yield "time", charts.score_against_time(standings)
    stems = _file_names(standings.run.datasets)
    for trials in standings.trials:
        yield f"intervals-{stems[trials.name]}", charts.intervals(standings, trials)
        yield f"roc-{stems[trials.name]}", charts.roc_curves(standings, trials)


def _file_names(names: Iterable[str]) -> dict[str, str]:
    """Short, distinct and fit for any file system, whatever path or parameters a name holds."""
    stems: dict[str, str] = {}
    for position, name in enumerate(names, 1):
        stem = re.sub(r"\W+", "-", name.lower())[-50:].strip("-") or str(position)
        while stem in stems.values():
            stem += f"-{position}"
        stems[name] = stem
    return stems


@styled()
def _as_figure(drawing: Drawing) -> Figure:
    scale = _POINTS_PER_PIXEL
    figure = Figure((drawing.width * scale / 72, drawing.height * scale / 72))
    pixels = Affine2D().scale(1 / drawing.width, -1 / drawing.height).translate(0, 1) + figure.transFigure
    for line in drawing.lines:
        artist = Line2D(*line.points.T, color=line.colour, lw=line.width * scale, transform=pixels)
        artist.set_dashes([dash / line.width for dash in line.dashes] or (None, None))
        figure.add_artist(artist)
    for dot in drawing.dots:
        face = dot.colour if dot.filled else "white"
        figure.add_artist(
            Line2D([dot.x], [dot.y], marker="o", ms=8 * scale, c=dot.colour, mfc=face, transform=pixels)
        )
    for label in drawing.labels:
        figure.text(
            label.x,
            label.y,
            literal(label.text),
            color=label.colour,
            size=FONT_SIZE * scale * 0.92,  # Matplotlib's own font is wider than Helvetica.
            ha={"start": "left", "middle": "center", "end": "right"}[label.anchor],
            va="center_baseline",
            rotation=90 * label.upright,
            rotation_mode="anchor",
            transform=pixels,
        )
    return figure
