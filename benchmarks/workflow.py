"""Times what surrounds a run, in Python and from the command line, each beside the least that the job needs.

    python benchmarks/workflow.py [stores models released external reference tools history commits]

A command's time includes its imports, whose floor is the first row; Python's does not. `released` needs the
path of release 0.1.0's program in MILBENCH_0_1, and `reference` the data of the `field` suite.
"""

import json
import os
import pickle
import shlex
import shutil
import subprocess
import sys
import tempfile
import timeit
from contextlib import chdir
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
from asv.results import iter_results
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import milbench
from milbench.results.store import open_store

PROJECT = Path(__file__).resolve().parents[1]
SIZES = {
    "small": ("witnesses:bags=100", 1),
    "large": ("witnesses:bags=5000,bag_size=2,dims=2", 50),
}
"""The data of a store, and its repeats of ten folds."""
LEARNERS = """
import numpy as np


class Mean:
    def fit(self, bags, labels):
        self.cut_ = np.mean([bag[0, 0] for bag in bags])

    def predict(self, bags):
        return [int(bag[0, 0] > self.cut_) for bag in bags]

    def instance_scores(self, bags):
        return [bag[:, 0] for bag in bags]


class Table(Mean):
    def fit(self, bags, labels):
        super().fit(bags, labels)
        self.table_ = {key: (float(key), [key]) for key in range(300_000)}


def mean():
    return Mean()
"""
PROGRAM = """
import json, sys

for request in map(json.loads, sys.stdin):
    answer = {"values": [0] * len(request["bags"]["sizes"])} if request["action"] == "predict" else {}
    print("@milbench", json.dumps(answer), flush=True)
"""
compare = partial(milbench.compare, jobs=1, progress=False)
new_names = (f"out-{number}" for number in count())


def seconds(job, tries=2):
    """The faster of two tries of a function, or of a command in which {new} stands for a new folder."""
    return min(timeit.repeat(partial(shell, job) if isinstance(job, str) else job, repeat=tries, number=1))


def shell(command):
    subprocess.run(shlex.split(command.replace("{new}", next(new_names))), check=True, capture_output=True)


def row(title, command, function, floor_name, floor, tries=2):
    ours, theirs = seconds(function, tries), seconds(floor, tries)
    typed = f"{seconds(command, tries):.2f}" if command else ""
    print(
        f"| {title} | {typed} | {ours:.3f} | {floor_name} | {theirs:.3f} | {ours / theirs:.1f} |", flush=True
    )


def stores():
    for size, (data, repeats) in SIZES.items():
        store(size, data, repeats)


def store(size, data, repeats):
    mine, theirs = f"{size}-mine", f"{size}-theirs"
    run = partial(compare, {"a": "majority", "b": "majority"}, data, repeats=repeats)
    for seed in (4, 3, 2, 1, 0):
        results = run(seed=seed, out=mine)
    compare("majority", data, repeats=repeats, out=theirs)
    title = f"{len(results.records):,} folds, {len(results.predictions):,} predictions"
    results.predictions.to_parquet("table.parquet")
    read = partial(milbench.read_results, mine)
    parquet = "`read_parquet` of the predictions", partial(pd.read_parquet, "table.parquet")
    row(f"`read_results`, last of 5 runs of {title}", None, read, *parquet)
    row("and its `scores`", None, lambda: read().scores, *parquet)
    row("and its `predictions`", None, lambda: read().predictions, *parquet)
    row("Joining two folders", None, partial(read, theirs), *parquet)
    row(
        "`diff`",
        f"milbench diff {mine} {mine}",
        partial(milbench.diff, mine, mine),
        "two reads",
        lambda: (read(), read()),
    )
    again = f"milbench run -l majority -d {data} --repeats {repeats} --jobs 1 --out {theirs}"
    once = partial(compare, "majority", data, repeats=repeats)
    row(
        "A finished run again",
        again,
        partial(once, out=theirs),
        "its first time",
        lambda: once(out=next(new_names)),
    )


def models():
    slides = "witnesses:bags=500,bag_size=4000,dims=2"
    for data in ("witnesses:bags=100", slides):
        saved_folds(data)
    for name, learner in {"`sil`": "sil", "a table of 300,000 entries": "mine:Table"}.items():
        saved_model(name, milbench.fit(learner, "musk1"))


def saved_folds(data):
    out = next(new_names)
    compare("mine:Mean", data, out=out, save_models=True)
    floor = "`read_parquet`", partial(pd.read_parquet, f"{out}/instances.parquet")
    row(f"The `instances` of {data}", None, lambda: milbench.read_results(out).instances, *floor)
    command = f"milbench run -l mine:Mean -d {data} --jobs 1 --save-models --out {{new}}"
    run = partial(compare, "mine:Mean", data)
    floor = "without", lambda: run(out=next(new_names))
    row("Its 10 folds, saved", command, lambda: run(out=next(new_names), save_models=True), *floor)


def saved_model(name, model):
    file = Path("model.pickle")
    floor = "pickle", lambda: file.write_bytes(pickle.dumps(model))
    row(f"Saving {name}", None, partial(model.save, "a.milbench"), *floor)
    floor = "pickle", lambda: pickle.loads(file.read_bytes())
    row("Loading it", None, partial(milbench.load_model, "a.milbench"), *floor)


def external():
    Path("program.py").write_text(PROGRAM)
    kinds = {
        "class": {"name": "mine:Mean", "python": sys.executable},
        "function": {"name": "mine:mean", "python": sys.executable},
        "program": {"name": "program", "command": [sys.executable, "program.py"]},
        "own environment": {"name": "mine:Mean", "requires": ["six"]},
    }
    features = np.random.default_rng(0).random((250, 1000, 1000), dtype=np.float32)
    large = milbench.Dataset(features, np.arange(250) % 2)
    os.environ["MILBENCH_CACHE"] = str(Path("cache").absolute())
    first = milbench.external("mine:Mean", requires=["six"]).install_requirements
    uv = "sh -c 'uv venv env && uv pip install --python env numpy six'"
    row("Building an environment", None, first, "uv", uv, tries=1)
    for kind, keys in kinds.items():
        fields = ", ".join(f"{key} = {value!r}" for key, value in keys.items())
        Path("suite.toml").write_text(f"learners = [{{ {fields} }}]\ndata = ['musk1']\nfolds = 30")
        run = partial(compare, suite="suite.toml")
        command = "milbench run suite.toml --jobs 1 --out {new}"
        row(f"30 external folds of Musk1: {kind}", command, run, "local", partial(run, "mine:Mean"))
    run = partial(compare, data=large, folds=30)
    outside = milbench.external("mine:Mean")
    row("30 external folds of 1 GB", None, partial(run, outside), "local", partial(run, "mine:Mean"))


def reference():
    run = partial(compare, "majority", suite="field")
    command = "milbench run field -l majority --reference --jobs 1 --out {new}"
    row("`field` with reference results", command, partial(run, reference=True), "without", run)


def released():
    if not (program := os.environ.get("MILBENCH_0_1")):
        return
    for size, (data, repeats) in SIZES.items():
        for seed in range(5):
            shell(
                f"{program} run -l majority -d {data} --repeats {repeats} --seed {seed} --jobs 1 --out {size}"
            )
        its_own = (
            f"{Path(program).with_name('python')} -c 'import milbench; milbench.read_results(\"{size}\")'"
        )
        ours = f"{sys.executable} {its_own.partition(' ')[2]}"
        title = f"A store of 0.1.0 with 5 runs of {10 * repeats} folds"
        row(title, None, ours, "0.1.0, each in a new process", its_own)
        row("Migrating it", None, partial(migrate, size), "one read", partial(milbench.read_results, size))


def migrate(folder):
    with open_store(shutil.copytree(folder, next(new_names))):
        pass


def tools():
    floor = "`check_estimator(SVC())`", partial(check_estimator, SVC(), on_fail=None, on_skip=None)
    for name in ("nsk", "attention"):
        row(f"`check {name}`", f"milbench check {name}", partial(milbench.check, name), *floor)
    template = Path(milbench.__file__).parent / "scaffold/template"
    floor = "`copytree`", lambda: shutil.copytree(template, next(new_names))
    row("`new`", "milbench new {new}", lambda: milbench.new_plugin(next(new_names)), *floor)


def history():
    for commits in (10, 300):
        history_of(commits)


def history_of(commits):
    """This project's latest asv results, again and again with noise."""
    folder = shutil.copytree(PROJECT / "reports/asv", Path(next(new_names)))
    files = list(folder.glob("*/*-*.json"))
    latest = max((json.loads(file.read_bytes()) for file in files), key=lambda result: result["date"])
    rng = np.random.default_rng(0)
    for file in files:
        file.unlink()
    for number in range(commits):
        results = {
            name: [values and [value and value * rng.normal(1, 0.02) for value in values], *rest]
            for name, (values, *rest) in latest["results"].items()
        }
        name = f"{number:08x}"
        copy = latest | {"commit_hash": name * 5, "date": number, "results": results}
        files[0].with_name(f"{name}-copy.json").write_text(json.dumps(copy))
    floor = "asv's `iter_results`", lambda: list(iter_results(str(folder)))
    page = f"{folder}/page.html"
    command = f"milbench history {folder} --out {page}"
    row(
        f"`history` of {commits} commits",
        command,
        lambda: milbench.history(folder).report(page),
        *floor,
        tries=1,
    )


def commits():
    with chdir(milbench.new_plugin("planted")):
        commit = "git -c user.name=b -c user.email=b@example.com commit --allow-empty -m change"
        for command in ("git init", "git add .", commit, commit):
            shell(command)
        diff = partial(milbench.diff_commits, "HEAD~1", "HEAD")
        for title in ("`diff --commits`, with both builds", "The same, already built"):
            row(title, None, diff, "`pip wheel`", "pip wheel --no-deps --wheel-dir ../wheels .", tries=1)


def main():
    parts = {
        part.__name__: part
        for part in (stores, models, released, external, reference, tools, history, commits)
    }
    Path("mine.py").write_text(LEARNERS)
    sys.path.insert(0, str(Path.cwd()))
    print("| Job | Command, s | Python, s | Beside | Its s | Python's ratio |\n|---|--:|--:|---|--:|--:|")
    imports = seconds(f"{sys.executable} -c 'import pandas, sklearn.svm'")
    print(f"| Importing pandas and scikit-learn | {imports:.2f} | | | | |")
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main()
