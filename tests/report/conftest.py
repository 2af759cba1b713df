import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from milbench.findings import Results
from milbench.results.outcome import Outcome

from .browsing import drawn


@pytest.fixture(scope="session")
def synthetic():
    """Made-up results for so many learners, data sets, folds and repeats."""
    make = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "report.py")["synthetic_run"]
    return lambda *sizes, **options: Results.of(make(*sizes, **options))


@pytest.fixture(scope="session")
def markup():
    """Text that means something in HTML, LaTeX, Markdown, Rich, Vega and a spreadsheet."""
    return '=<script>alert(1)</script> "$x_1^$" 5% & [red]a|b \\ \'+d.x 名'


@pytest.fixture(scope="session")
def awkward(synthetic, markup):
    """Results with that text wherever a user's text can go, and a fold that failed."""
    results = synthetic(3, 2, 5, bags=40)
    names = {"learner-2": markup, "data-1": f"../{markup}"}
    records = [
        replace(r, learner=names.get(r.learner, r.learner), dataset=names.get(r.dataset, r.dataset))
        for r in results.records
    ]
    failure = Outcome("error", f"\x1b[2Jfailed {markup}", f"Traceback {markup}")
    records[0] = replace(records[0], outcome=failure, values={})
    records[-1].outcome.chosen, records[-1].outcome.message = {"C": markup}, f"noted {markup}"
    texts = {"credit": f"made by {markup}", "licence": "CC BY 4.0", "notes": [f"read {markup}"]}
    datasets = {
        names.get(name, name): replace(data, bag_ids=[markup] * 40, classes=["no", markup], **texts)
        for name, data in results.datasets.items()
    }
    provenance = {
        "reuse": {
            "reused": 25,
            "fitted": 5,
            "reasons": [{"learner": markup, "folds": 5, "reason": "a.py changed"}],
        },
        "command": f"milbench run {markup}",
        "versions": {"numpy": "2.1"},
        "machine": {"host": "lab-7"},
    }
    return Results(records, datasets, ["learner-0", "learner-1", markup], results.metrics, provenance)


@pytest.fixture(scope="session")
def mixed(synthetic):
    """A data set of each task."""
    return synthetic(3, 4, 4, bags=80, tasks=("classification", "regression", "ordinal", "survival"))


@pytest.fixture(scope="session")
def slides(synthetic):
    """Bags of 30 × 20 patches. In each, the patch at (7, 3) has the highest score."""
    results = synthetic(2, 1, 4, bags=24)
    patches = np.array([(x, y) for x in range(30) for y in range(20)])
    heat = -np.abs(patches - (7, 3)).sum(axis=1).astype(float)
    data = replace(
        results.datasets["data-0"],
        offsets=np.arange(25) * len(patches),
        coordinates=np.tile(1000 + 256.0 * patches, (24, 1)),
        instance_labels=None,
        bag_ids=[f"slide-{bag}" for bag in range(24)],
    )
    for record in results.records:
        record.outcome.instance_scores = np.tile(heat, len(record.split.test))
        record.outcome.arrays["training_curve"] = np.array(
            [[0.7, 0.7], [0.4, 0.6], [0.2, 0.5 + record.split.fold / 20]]
        )
    return replace(results, datasets={"data-0": data})


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page offline. The test fails if the page raises, opens a dialog or asks for any file."""
    page, events = browser.new_page(offline=True, viewport={"width": 1200, "height": 800}), []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: events.append(error))
    page.on("console", lambda message: message.type == "error" and events.append(message.text))
    page.on("dialog", lambda dialog: (events.append(dialog), dialog.dismiss()))
    page.on("request", lambda request: request.is_navigation_request() or events.append(request))

    def open_page(source, viewport=None):
        if viewport:
            page.set_viewport_size(viewport)
        page.goto((source.report(tmp_path) if isinstance(source, Results) else source).as_uri())
        return drawn(page)

    yield open_page
    page.close()
    assert events == []
