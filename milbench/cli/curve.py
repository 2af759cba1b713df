"""`milbench curve`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from milbench.cli.options import DataSets, Force, Jobs, Learners, Memory, PluginFiles, Scheduler, Timeout
from milbench.parameters import parse_spec


def command(
    suite: Annotated[str, Argument(help="The suite that gives the learners and the data.")] = "pac",
    learners: Learners = None,
    data: DataSets = None,
    bags: Annotated[
        list[str] | None,
        Option(
            metavar="N,N,...", help="Numbers of training bags.  [default: doubling from 10, as far as needed]"
        ),
    ] = None,
    trials: Annotated[
        int | None, Option(help="Samples of each size.  [default: 30 for the first data, 10 for the others]")
    ] = None,
    metric: Annotated[
        str | None,
        Option("--metric", "-m", metavar="METRIC", help="The error is how far this is from its best."),
    ] = None,
    epsilon: Annotated[float, Option(help="The error to reach.")] = 0.1,
    delta: Annotated[float, Option(help="The share of trials that may miss it.")] = 0.1,
    test_bags: Annotated[int, Option(help="New bags to test on, where the error is not exact.")] = 1000,
    seed: int = 0,
    plugins: PluginFiles = None,
    jobs: Jobs = None,
    timeout: Timeout = None,
    memory: Memory = None,
    scheduler: Scheduler = None,
    out: Annotated[Path, Option(metavar="DIR")] = Path("reports", "curve"),
    force: Force = False,
) -> None:
    """Error against the number of training bags, beside the theorems' bounds."""
    from milbench.execution.processes import prepare

    if scheduler is None:
        prepare()

    from rich.console import Console

    from milbench.curves.study import curve
    from milbench.report.curve_tables import tables
    from milbench.report.terminal import print_heading, print_table

    sizes = parse_spec(f":bags=[{','.join(bags)}]")[1]["bags"] if bags else None
    curves = curve(
        learners or None, data or None, suite=suite, bags=sizes, trials=trials, epsilon=epsilon, delta=delta,
        test_bags=test_bags, seed=seed, plugins=plugins or (), out=out, jobs=jobs, timeout=timeout,
        memory=memory, scheduler=scheduler, metric=metric, force=force,
    )  # fmt: skip
    console = Console()
    for heading, table in tables(curves).values():
        print_heading(heading, console)
        print_table(table, console)
    console.print(
        f"\nErrors: {out / 'curve.csv'}\nReport: {out / 'index.html'}", markup=False, soft_wrap=True
    )
    raise Exit(1 if len(curves.failed) else 0)
