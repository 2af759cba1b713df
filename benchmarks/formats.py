"""Seconds for every reader and writer, `inspect` and the leak checks, each beside a plain library call.

    python benchmarks/formats.py [--commands] [--only WORD] [SHAPE ...]

A time is the faster of two tries in one process, or one try of over three seconds. With --commands, each side
is instead a process of its own, imports included: `milbench inspect` or `milbench convert` beside `python
-c`.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from scipy.io import savemat

import milbench
from milbench.data.leaks import refuse_label_features

SHAPES = {
    # Bags, instances in each, and features.
    "small": (100, 5, 40),
    "large": (1000, 30, 100),
    "narrow": (60_000, 4, 8),
    "wide": (40, 4, 12_000),
}
MOST_CELLS, MOST_FILES = 600_000, 3000
"""Workbooks and folders take long to make, so they hold only the first bags."""

CSV = "import pandas as pd; pd.read_csv"
EACH_FILE = "import glob, h5py, numpy as np, pandas as pd; pd.read_csv('clinical.csv'); "
READERS = {
    # What milbench loads, and the floor.
    "CSV": ("a.csv", f"{CSV}('a.csv')"),
    "CSV, no header": ("bare.csv", f"{CSV}('bare.csv', header=None)"),
    "CSV, rows of unlike width": ("ragged.csv", f"{CSV}('a.csv')"),
    "CSV, aligned with spaces": ("spaces.txt", f"{CSV}('spaces.txt', sep=r'\\s+')"),
    "CSV, ids and metadata": ("rich.csv:ignore=site", f"{CSV}('rich.csv')"),
    "CSV, measured labels": ("assay.csv:label=pKi", f"{CSV}('assay.csv')"),
    "CSV, 20 labels": ("multi.csv:label=has_3", f"{CSV}('multi.csv')"),
    "CSV and a label table": ("plain.csv:labels=all.csv", f"{CSV}('plain.csv'); pd.read_csv('all.csv')"),
    "Excel": ("a.xlsx", "import pandas as pd; pd.read_excel('a.xlsx', engine='calamine')"),
    "Parquet": ("a.parquet", "import pandas as pd; pd.read_parquet('a.parquet')"),
    "ARFF, relational": ("a.arff", "from scipy.io import arff; arff.loadarff('a.arff')"),
    "ARFF, flat": ("flat.arff", "from scipy.io import arff; arff.loadarff('flat.arff')"),
    "MATLAB, matrix": ("a.mat", "from scipy.io import loadmat; loadmat('a.mat')"),
    "MATLAB, cell of bags": ("cell.mat", "from scipy.io import loadmat; loadmat('cell.mat')"),
    "NPZ, converted": ("a.npz", "import numpy as np; dict(np.load('a.npz'))"),
    "NPZ, an id per row": ("rows.npz", "import numpy as np; dict(np.load('rows.npz'))"),
    "svmlight": ("a.svm", "from sklearn.datasets import load_svmlight_file as f; f('a.svm')"),
    "Three files": ("three", "import numpy as np; np.loadtxt('three/data.csv', delimiter=',')"),
    "Folder of .h5, two tables": (
        "h5:labels=[clinical.csv,slides.csv]",
        EACH_FILE + "[[a[:] for a in h5py.File(f).values()] for f in glob.glob('h5/*')]",
    ),
    "Folder of .npy": (
        "npy:labels=[clinical.csv,slides.csv]",
        EACH_FILE + "list(map(np.load, glob.glob('npy/*')))",
    ),
    "Folder of .csv": (
        "csv:labels=[clinical.csv,slides.csv]",
        EACH_FILE + "list(map(pd.read_csv, glob.glob('csv/*')))",
    ),
}
ROWS = "import numpy as np, pandas as pd; rows = np.load('a.npz')['instances']; "
WRITERS = {
    "Write CSV": ("out.csv", ROWS + "pd.DataFrame(rows).to_csv('floor.csv')"),
    "Write ARFF": ("out.arff", ROWS + "np.savetxt('floor.txt', rows)"),
    "Write NPZ": ("out.npz", ROWS + "np.savez('floor.npz', rows)"),
}


def write_files(count, size, width):
    rows = np.random.default_rng(0).normal(size=(count * size, width)).round(5)
    numbers, labels = np.arange(count).repeat(size), np.random.default_rng(1).integers(2, size=count)
    about = pd.DataFrame({"bag": [f"b{n}" for n in numbers], "label": labels[numbers]})
    features = pd.DataFrame(rows).add_prefix("f")
    table = about.join(features)
    write_tables(table, about, features, numbers)
    milbench.convert("a.csv", "a.npz")
    milbench.convert("a.csv", "a.arff")
    np.savez("rows.npz", features=rows, bag_ids=about["bag"].to_numpy(str), labels=about["label"])
    savemat("a.mat", {"features": rows, "bag_ids": numbers + 1, "labels": labels})
    bags = np.split(rows, count)
    savemat("cell.mat", {"bags": np.fromiter(bags, object), "labels": labels})
    pairs = " ".join(f"{n}:%g" for n in range(1, width + 1))
    np.savetxt("a.svm", np.column_stack([labels[numbers], numbers, rows]), f"%d qid:%d {pairs}")
    for folder in ("three", "h5", "npy", "csv"):
        Path(folder).mkdir()
    for name, values in {"data": rows.T, "bagids": numbers, "labels": labels[numbers]}.items():
        np.savetxt(f"three/{name}.csv", values, "%g", ",")
    slides = pd.DataFrame({"slide": about["bag"][::size], "patient": np.arange(count), "label": labels})
    slides.to_csv("all.csv", index=False)
    write_folders(bags[:MOST_FILES], slides[:MOST_FILES])


def write_tables(table, about, features, numbers):
    table.to_csv("a.csv", index=False)
    header, *lines = Path("a.csv").read_text().splitlines()
    body, rng = "\n".join(lines) + "\n", np.random.default_rng(2)
    Path("bare.csv").write_text(body)
    Path("spaces.txt").write_text(f"{header}\n{body}".replace(",", "   "))
    Path("ragged.csv").write_text(
        "\n".join(line + "," * (n % 7 == 3) for n, line in enumerate([header, *lines]))
    )
    attributes = "".join(f"@attribute {name} numeric\n" for name in table.columns[1:])
    ids = ",".join(about["bag"].unique())
    Path("flat.arff").write_text(f"@relation a\n@attribute bag {{{ids}}}\n{attributes}@data\n{body}")
    count, bag = numbers[-1] + 1, about[["bag"]]
    others = {
        "plain": bag,
        "rich": about.assign(patient=numbers // 2, site=np.where(numbers % 3, "a", "b"), tile_id=about.index),
        "assay": bag.assign(pKi=rng.normal(7, 1, count).round(4)[numbers]),
        "multi": bag.join(pd.DataFrame(rng.integers(2, size=(count, 20))[numbers]).add_prefix("has_")),
    }
    for name, first in others.items():
        starts = first.to_csv(index=False).splitlines()
        rest = (line.split(",", 2)[2] for line in [header, *lines])
        Path(f"{name}.csv").write_text("".join(f"{a},{b}\n" for a, b in zip(starts, rest, strict=True)))
    table[: MOST_CELLS // features.shape[1]].to_excel("a.xlsx", index=False)
    table.to_parquet("a.parquet")


def write_folders(bags, slides):
    slides[["slide", "patient"]].to_csv("slides.csv", index=False)
    clinical = slides[["patient", "label"]].assign(
        **{f"test_{n}": slides["patient"] % (n + 2) for n in range(30)}
    )
    clinical.to_csv("clinical.csv", index=False)
    for slide, bag in zip(slides["slide"], bags, strict=True):
        with h5py.File(f"h5/{slide}.h5", "w") as file:
            file["features"], file["coords"] = bag, np.ones((len(bag), 2))
        np.save(f"npy/{slide}.npy", bag)
        np.savetxt(f"csv/{slide}.csv", bag, "%g", ",")


def check_leaks(data):
    refuse_label_features(data.refreshed())


def jobs():
    """Each job's name, its call, the arguments of its command if it has one, and the floor's code."""
    for name, (source, floor) in READERS.items():
        yield name, partial(milbench.load, source), f"inspect {source}", floor
    for name, (path, floor) in WRITERS.items():
        yield (
            name,
            partial(milbench.convert, "a.npz", path, force=True),
            f"convert a.npz {path} --force",
            floor,
        )
    yield "inspect", partial(milbench.inspect, "a.npz"), "inspect a.npz", ROWS + "rows.min(0), rows.max(0)"
    data, frame = milbench.load("rich.csv", ignore=["site", "patient"]), pd.read_csv("a.csv")
    first_rows = data.bags.instances[data.bags.offsets[:-1]]
    of_bags = milbench.Dataset(data.bags.with_instances(first_rows[data.bags.owners]), data.labels)
    for name, each in (("Leak checks", data), ("Leak checks, every feature constant in a bag", of_bags)):
        yield name, partial(check_leaks, each), None, ROWS + "rows.min(0), rows.max(0)"
    floor = "pd.factorize(frame['bag']), np.ascontiguousarray(frame.iloc[:, 2:])"
    yield "DataFrame", partial(milbench.load, frame), None, partial(eval, floor, globals() | {"frame": frame})


def seconds(job):
    """With an empty cache."""
    times = []
    for _ in range(2):
        shutil.rmtree("cache", ignore_errors=True)
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
        if times[0] > 3:
            break
    return min(times)


def time_jobs(shape, only, as_commands):
    run = partial(partial, subprocess.run, capture_output=True, check=True)
    for name, call, command, floor in jobs():
        if only not in name or (as_commands and command is None):
            continue
        if as_commands:
            sides = run(["milbench", *shlex.split(command)]), run([sys.executable, "-c", floor])
        else:
            sides = call, floor if callable(floor) else partial(exec, floor, {})
        ours, theirs = map(seconds, sides)
        print(f"| {name} | {shape} | {ours:.3f} | {theirs:.3f} | {ours / theirs:.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("shapes", nargs="*", default=SHAPES)
    parser.add_argument("--commands", action="store_true")
    parser.add_argument("--only", default="")
    given = parser.parse_args()
    os.environ["MILBENCH_CACHE"] = "cache"
    print("| Job | Shape | milbench, s | Floor, s | Ratio |\n|---|---|--:|--:|--:|")
    for shape in given.shapes:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            write_files(*SHAPES[shape])
            time_jobs(shape, given.only, given.commands)
