"""The report: one page that holds everything that it shows."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from milbench.analysis.caveats import caveats
from milbench.analysis.details import remarks
from milbench.analysis.leaderboard import Standings
from milbench.analysis.pairwise import Pairwise
from milbench.analysis.roc import LIMIT, is_cut_short
from milbench.analysis.trials import Trials
from milbench.analysis.verdict import verdict
from milbench.analysis.wording import spelt
from milbench.phrases import counted
from milbench.report import boards, charts
from milbench.report.duels import pair_list, pair_matrix
from milbench.report.page import render, write_page
from milbench.report.table import Table


def write_report(standings: Standings, path: Path) -> None:
    run, pairwise = standings.run, Pairwise(standings)
    who = " against ".join(run.learners) if len(run.learners) < 3 else counted(len(run.learners), "learner")
    where = (
        standings.trials[0].name if len(standings.trials) == 1 else counted(len(standings.trials), "data set")
    )

    def tables(make: Callable[[Trials], Table]) -> dict[str, Table]:
        return {trials.name: table for trials in standings.trials if (table := make(trials)).rows}

    write_page(
        path,
        "report.html",
        **_summary(pairwise),
        title=f"{who} on {where}",
        run=run,
        metric=spelt(standings.metric),
        pairs=[
            (title, pair_matrix(pairwise, duels, order), pair_list(pairwise, duels, order))
            for title, duels, order in pairwise.scopes()
        ],
        diagram=charts.critical_difference(pairwise),
        scores=[
            (
                t.name,
                boards.description(t),
                charts.intervals(standings, t),
                boards.dataset_board(standings, t),
            )
            for t in standings.trials
        ],
        curves=[(t.name, drawing) for t in standings.trials if (drawing := charts.roc_curves(standings, t))],
        bags_cut=_cut_note(standings, "bags"),
        instances_cut=_cut_note(standings, "instances"),
        times=charts.score_against_time(standings),
        instances=tables(lambda trials: boards.instance_board(standings, trials)),
        hard_bags=tables(boards.hard_bag_board),
        tuned=boards.tuned_settings(standings),
        notes=remarks(run, "ok"),
        failures=remarks(run, *boards.FAILURES),
        skips=remarks(run, "skipped"),
        overview=boards.metric_by_dataset(standings, standings.metric, with_margins=False),
        data=boards.data_board(standings),
        facts=_facts(run.provenance),
    )


def notebook_view(standings: Standings) -> str:
    """The verdict and the leaderboard, with no style or script that could reach the rest of the notebook."""
    return render(
        "notebook.html", **_summary(Pairwise(standings)), failures=remarks(standings.run, *boards.FAILURES)
    )


def _summary(pairwise: Pairwise) -> dict[str, Any]:
    standings = pairwise.standings
    return {
        "verdict": verdict(pairwise),
        "caveats": caveats(standings),
        "leaderboard": boards.leaderboard(standings),
        "assumptions": boards.assumptions(standings.run),
    }


def _cut_note(standings: Standings, what: str) -> str:
    cut = any(is_cut_short(trials, what == "instances") for trials in standings.trials)
    return f"Folds after the first {LIMIT:,} tested {what} are left out." * cut


def _facts(provenance: dict[str, Any]) -> dict[str, str]:
    """The host's name is left out, as reports get published."""

    def pairs(items: Iterable[tuple[str, Any]], joint: str) -> str:
        return ", ".join(f"{key}{joint}{value}" for key, value in items if value is not None)

    machine = dict(provenance.get("machine", {}), host=None)
    if workers := machine.get("workers"):
        machine["workers"] = f"{counted(len(workers), 'host')}, so times may not be comparable"
    facts = {
        "Settings": pairs(provenance.get("settings", {}).items(), "="),
        "Versions": pairs(provenance.get("versions", {}).items(), " "),
        "Commit": provenance.get("commit", ""),
        "Machine": pairs(machine.items(), ": "),
        "Started": provenance.get("started", ""),
    }
    return {name: text for name, text in facts.items() if text}
