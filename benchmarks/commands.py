"""Each command and its Python equivalent, on seven shapes of data, beside a floor.

Run it in a clone. Python times are of a second call, so they leave out imports; command times include them.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
from scipy.sparse import save_npz
from shapes import draw, header
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import milbench

SHAPES = {
    "tiny": (40, 3, 5),
    "usual": (400, 20, 50),
    "10× usual": (4000, 20, 50),
    "many small": (200_000, 2, 5),
    "few huge": (16, 25_000, 10),
    "wide": (40, 5, 20_000),
    "sparse": (2000, 10, 50_000),
}
"""Bags, instances in each, and features."""
CLONE = Path(__file__).absolute().parents[1]
Job = Callable[[], object]


def seconds(job: Job) -> float:
    """The faster of two tries, unless one takes seconds."""
    times: list[float] = []
    while len(times) < 2 and sum(times) < 4:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def text(value: float) -> str:
    return f"{value:.2g}" if value < 10 else f"{value:.0f}"


def both(folder: Path, command: str, python: Job | None) -> str:
    """The command's seconds, and then Python's."""

    def run() -> None:
        line = command.format(fresh=tempfile.mkdtemp(dir=folder)).split()
        subprocess.run([sys.executable, "-m", "milbench", *line], cwd=folder, check=True, capture_output=True)

    return " / ".join(text(seconds(job)) for job in (run, python) if job)


def write(folder: Path, shape: str) -> tuple[Path, Job, Job]:
    """A CSV or svmlight file, and the floors for reading it and for copying it."""
    data = draw(shape, SHAPES)
    if not data.bags.is_sparse:
        milbench.convert(data, file := folder / "data.csv")
        return file, lambda: pd.read_csv(file), lambda: pd.read_csv(file).to_csv(folder / "copy.csv")
    file, owners = folder / "data.svm", data.bags.owners.copy()
    dump_svmlight_file(data.bags.instances, data.labels[owners], str(file), zero_based=False, query_id=owners)
    return (
        file,
        lambda: load_svmlight_file(file),
        lambda: save_npz(folder / "copy", load_svmlight_file(file)[0]),
    )


def on_data(folder: Path, shape: str) -> Iterator[tuple[str, str]]:
    def fresh() -> Path:
        return Path(tempfile.mkdtemp(dir=folder))

    file, read, copy = write(folder, shape)
    name, stored = "a.csv" if file.suffix == ".csv" else "a.npz", fresh()
    yield "*reading it*", text(seconds(read))
    yield "`load`", text(seconds(lambda: milbench.load(file)))
    yield "`inspect`", both(folder, f"inspect {file}", lambda: milbench.inspect(file))
    yield "`fit`", both(folder, f"fit -l sil -d {file} -o m", lambda: milbench.fit("sil", file))
    yield "`predict`", both(folder, f"predict m {file}", lambda: milbench.predict(folder / "m", file))
    yield "*reading and writing it*", text(seconds(copy))
    yield (
        "`convert`",
        both(folder, f"convert {file} {{fresh}}/{name}", lambda: milbench.convert(file, fresh() / name)),
    )
    for option in ("", " --tune"):

        def compare(out: Path | None = None, tune: bool = bool(option)) -> milbench.Results:
            learners = ["sil", "majority"]
            return milbench.compare(learners, file, folds=4, tune=tune, out=out or fresh(), progress=False)

        yield (
            f"*its {'tuned ' * bool(option)}fits on two cores*",
            text(compare(stored).scores.cpu_seconds.sum() / 2),
        )
        yield (
            f"`run{option}`",
            both(folder, f"run -l sil -l majority -d {file} --folds 4 --out {{fresh}}{option}", compare),
        )
    yield (
        "`report` with exports",
        both(folder, f"report {stored}", lambda: milbench.read_results(stored).export(stored)),
    )
    yield "`diff`", both(folder, f"diff {stored} {stored}", lambda: milbench.diff(stored, stored))


def without_data(folder: Path) -> None:
    print("| Job | Seconds | Floor |\n|---|--:|---|")
    for title, code in (("--help", "pass"), ("list", "pass"), ("list nsk", "import sklearn.svm")):
        least = seconds(lambda code=code: subprocess.run([sys.executable, "-c", code], check=True))
        print(f"| `{title}` | {both(folder, title, None)} | `python -c '{code}'`: {text(least)} |")
    quick = milbench.compare(suite="quick", progress=False).scores.cpu_seconds.sum() / 2
    trials = milbench.curve("blum-kalai", "boxes", progress=False).trials.cpu_seconds.sum() / 2
    jobs: dict[str, tuple[str, Job, float | None]] = {
        "`run` of the `quick` suite": (
            "run --out {fresh}",
            lambda: milbench.compare(suite="quick", progress=False),
            quick,
        ),
        "`curve` of one learner": (
            "curve -l blum-kalai -d boxes --out {fresh}",
            lambda: milbench.curve("blum-kalai", "boxes", progress=False),
            trials,
        ),
        "`check nsk`": ("check nsk", lambda: milbench.check("nsk"), None),
        "`history` of this project": (
            f"history {CLONE} --out h.html",
            lambda: milbench.history(CLONE).report(folder / "h.html"),
            None,
        ),
    }
    for title, (command, python, fits) in jobs.items():
        floor = f"its fits on two cores: {text(fits)}" if fits else ""
        print(f"| {title} | {both(folder, command, python)} | {floor} |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        without_data(Path(name))
        columns = [dict(on_data(Path(name), shape)) for shape in SHAPES]
    print("", header("Job", SHAPES), sep="\n")
    for title in columns[0]:
        print(f"| {title} |", *(f"{column[title]} |" for column in columns))


if __name__ == "__main__":
    main()
