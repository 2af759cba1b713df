"""`milbench report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from milbench.cli.options import Force, PluginFiles


def command(
    folders: Annotated[
        list[Path], Argument(metavar="DIR...", help="A folder that `milbench run` wrote, or several to join.")
    ],
    runs: Annotated[
        list[int] | None,
        Option("--run", metavar="N", help="An earlier run, counted from 1. Repeat to join several."),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        Option("--metric", "-m", metavar="METRIC", help="Rank by this, old or new. Repeat to add more."),
    ] = None,
    plugins: PluginFiles = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where to write.  [default: DIR]")] = None,
    force: Force = False,
) -> None:
    """Rebuild the report from stored results, and export its tables and figures. Nothing is fitted."""
    from rich.console import Console

    from milbench.findings import read_results
    from milbench.registry import registry_for
    from milbench.report import folder
    from milbench.report.terminal import show

    registry, out = registry_for(plugins), _destination(folders, runs or [], out, force)
    results = read_results(*folders, run=runs[0] if runs and len(runs) == 1 else runs, plugins=registry)
    if metrics:
        results = results.with_metrics(*metrics, plugins=registry)
    folder.check_folder(out, force=force, save_models=folder.saves_models(results))
    folder.set_aside_unlisted_exports(out)
    results.export(out / folder.EXPORTS, force=force)
    folder.write_outputs(results, out, force=force, keep_exports=True)
    console = Console()
    show(results, console)
    console.print(
        f"\nReport: {out / folder.PAGE}\nExports: {out / folder.EXPORTS}", markup=False, soft_wrap=True
    )


def _destination(folders: list[Path], runs: list[int], out: Path | None, force: bool) -> Path:
    from milbench.errors import InputError
    from milbench.results.database import FILE_NAME
    from milbench.results.reading import store_in

    stores = [store_in(folder) for folder in folders]
    if out is None:
        if len(folders) > 1 or len(runs) > 1:
            raise InputError("Joined results need a folder of their own. Name one with --out.")
        return stores[0].parent
    out = out.expanduser()
    theirs = out / FILE_NAME
    if theirs.is_file() and not force and not any(theirs.samefile(store) for store in stores):
        raise InputError(
            f"{out} holds other results, and their report. Choose another folder, or pass --force."
        )
    return out
