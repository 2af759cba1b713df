"""`milbench predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from milbench.cli.options import PluginFiles


def command(
    model: Annotated[
        Path, Argument(help="A file from `milbench fit`. It is a pickle: use only those you trust.")
    ],
    data: Annotated[str, Argument(help="A name, generator or path. It needs no labels.")],
    out: Annotated[
        Path, Option("--out", "-o", metavar="FILE", dir_okay=False, help="The CSV file for the bags.")
    ] = Path("predictions.csv"),
    instances: Annotated[
        Path | None,
        Option(
            metavar="FILE", dir_okay=False, help="The CSV file for the instances.  [default: beside --out]"
        ),
    ] = None,
    plugins: PluginFiles = None,
) -> None:
    """Score new bags, and their instances, with a saved model."""
    from milbench.cli.faults import learner_faults
    from milbench.data.files import refuse_overwriting
    from milbench.predicting.scoring import output_files, predict

    refuse_overwriting(output_files(out, instances), model, data)
    with learner_faults():
        predictions = predict(model, data, plugins=plugins)
    files = predictions.to_csv(out, instances)
    counts = predictions.bags["prediction"].value_counts()
    echo(
        f"Predicted for {counts.sum():,} bags: {', '.join(f'{name} ({n:,})' for name, n in counts.items())}."
    )
    echo(f"Bags: {files[0]}\nInstances: {files[1] if files[1:] else 'this learner does not score them'}")
