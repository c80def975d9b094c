"""Runs built by hand, so that the report is tested on stored results alone."""

import base64
import json
import re
import shutil
import subprocess
import zlib

import numpy as np
import pytest

from bench.report.page import write_report
from bench.results import manifest
from bench.results.run import Run
from tests.report.browsing import ready

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Builder:
    """Made-up faces, and cells that see them through more or less noise."""

    def __init__(self, people=12, photos=5, labels=(), shape=(20, 16), name="toy"):
        self.random = np.random.default_rng(0)
        self.person = np.repeat(np.arange(people), photos)
        self.rows = np.arange(len(self.person))
        self.centres = self.random.normal(size=(people, 8))[self.person]
        labels = [*labels, *(f"person {n}" for n in range(len(labels), people))]
        self.faces = {
            "people": np.array(labels),
            "person": self.person,
            "names": np.array([f"{labels[p]}/{row}.png" for row, p in enumerate(self.person)]),
        }
        if len(shape) > 1:
            self.faces["thumbnail_rows"] = self.rows
            self.faces["thumbnails"] = self.random.integers(
                256, size=(len(self.rows), *shape), dtype=np.uint8
            )
        self.data = manifest.DataRecord(
            name=name, fingerprint="f00d", faces=len(self.rows), people=people, shape=shape
        )
        self.cells, self.arrays, self.experiments = [], {}, []

    def distances(self, noise):
        seen = self.centres + noise * self.random.normal(size=self.centres.shape)
        distances = np.linalg.norm(seen[:, None] - seen, axis=2)
        np.fill_diagonal(distances, np.inf)
        return distances

    def ranking(self, noise, queries=None, gallery=None):
        queries, gallery = (self.rows if rows is None else rows for rows in (queries, gallery))
        distances = self.distances(noise)[queries][:, gallery]
        order = gallery[distances.argsort(axis=1)]
        hits = (self.person[order] == self.person[queries, None]) & (order != queries[:, None])
        return {
            "queries": queries,
            "ranks": np.nonzero(hits)[1] + 1,
            "offsets": np.append(0, hits.sum(axis=1).cumsum()),
            "neighbours": order[:, :10],
            "distances": np.sort(distances, axis=1)[:, :10],
            "tied": np.zeros(len(queries), bool),
        }

    def outcome(self, task, noise):
        if task == "retrieval":
            return self.ranking(noise)
        if task == "open_set":
            enrolled = (self.rows % 2 == 0) & (self.person % 2 == 0)
            return self.ranking(noise, self.rows[~enrolled], self.rows[enrolled])
        distances = self.distances(noise)
        named = self.person[distances.argmin(axis=1)]
        if task == "clustering":
            return {"queries": self.rows, "clusters": self.person.max() - named}
        return {"queries": self.rows, "predicted": named, "confidence": -distances.min(axis=1)}

    def cell(self, representation, metric, noise=1.0, *, arrays=None, trial=None, **fields):
        """Add a cell of one trial, or of one for each dictionary if ``arrays`` is a list."""
        fields = {"task": "retrieval", "protocol": "disjoint", "status": "ok"} | fields
        cell = manifest.Cell(representation=representation, metric=metric, **fields)
        extras = arrays if isinstance(arrays, list) else [arrays or {}]
        for split, extra in enumerate(extras if cell.status == "ok" else []):
            costs = {"feature_seconds": 0.1, "fit_seconds": 0.2, "query_seconds": 0.3}
            record = {"split": split, "seed": 0, "feature_size": 8, **costs, **(trial or {})}
            cell.trials.append(manifest.Trial(**record))
            self.arrays[len(self.cells), split] = (
                extra if "queries" in extra else self.outcome(cell.task, noise) | extra
            )
        self.cells.append(cell)
        return len(self.cells) - 1

    def experiment(self, title, *sweeps):
        """Each sweep maps its cells to their settings."""
        series = [self.series(sweep) for sweep in sweeps]
        self.experiments.append(manifest.Experiment(title=title, series=series))

    def series(self, sweep):
        first = self.cells[next(iter(sweep))]
        return manifest.Series(
            **first.model_dump(include={"protocol", "representation", "metric"}),
            points=[manifest.Point(cell=cell, settings=s) for cell, s in sweep.items()],
        )

    def run(self, **fields):
        listed = {p.cell for e in self.experiments for s in e.series for p in s.points}
        rest = [self.series({cell: {}}) for cell in range(len(self.cells)) if cell not in listed]
        protocols = [
            manifest.ProtocolRecord(spec=spec, description=f"Divided by {spec}.", splits=[])
            for spec in dict.fromkeys(cell.protocol for cell in self.cells)
        ]
        usual = {
            "created": "2026-01-02T03:04:05+00:00",
            "command": "python -m bench run --suite toy",
            "seed": 0,
            "seconds": 1.0,
            "title": "Toy",
            "data": self.data,
            "protocols": protocols,
            "cells": self.cells,
            "experiments": self.experiments + [manifest.Experiment(series=rest)] * bool(rest),
            "versions": {"numpy": "2"},
            "hardware": {"cores": "2"},
        }
        return Run(manifest.Manifest(**usual | fields), self.faces, self.arrays)


@pytest.fixture(scope="session")
def builder():
    return Builder


@pytest.fixture
def crossed():
    return _crossed()


def _crossed():
    """Three representations by two metrics: a clear best, a cheap equal, and two unscored."""
    toy = Builder()
    pictures = {
        "directions": toy.random.normal(size=(3, 20, 16)),
        "weight_image": toy.random.random((20, 16)),
        "spectrum": np.array([4.0, 2.0, 1.0]),
    }
    toy.cell("raw", "l2", 1.5, trial={"feature_size": 320})
    sharp = toy.ranking(0.5)
    toy.cell("raw", "lda", arrays=sharp | pictures, trial={"fit_seconds": 9.0})
    toy.cell("lbp", "l2", arrays=sharp)
    toy.cell("lbp", "lda", 1.0, trial={"notes": ["Fitted on 30 of the 60 training faces."]})
    toy.cell("pca", "l2", status="skipped", reason="pca needs training faces")
    toy.cell("pca", "lda", status="failed", reason="LinAlgError: singular")
    return toy


class Written:
    """A report on disk, its markup without the scripts, and the results embedded in it."""

    def __init__(self, path):
        self.path = path
        text = path.read_text(encoding="utf-8")
        self.markup, rest = text.split('<script type="text/plain" id="results">')
        self.results = json.loads(zlib.decompress(base64.b64decode(rest.partition("<")[0])))
        self.runs = self.results["runs"]
        self.cells = self.runs[0]["cells"]
        body = self.markup.partition("</style>")[2]
        self.words = " ".join(re.sub(r"<[^>]+>", "", body).split())


@pytest.fixture
def written(tmp_path):
    def write(*runs, **options):
        write_report(runs, tmp_path / "report.html", **options)
        return Written(tmp_path / "report.html")

    return write


class Tab:
    """One for all tests, since a new one costs seconds. It notes errors, alerts and requests."""

    def __init__(self, page):
        self.page, self.faults, self.address = page, [], ""
        note = self.faults.append
        page.set_default_timeout(60_000)
        page.on("console", lambda m: m.type in ("error", "warning") and note(m.text))
        page.on("pageerror", note)
        page.on("dialog", lambda alert: (note(alert.message), alert.dismiss()))
        page.on("request", lambda r: self.is_local(r.url) or note(r.url))

    def is_local(self, url):
        return url.startswith((self.address, "data:", "blob:"))

    def show(self, path):
        if path.as_uri() != self.address:
            self.address = path.as_uri()
            self.page.set_viewport_size({"width": 1280, "height": 800})
            self.page.goto(self.address)
        return ready(self.page)


@pytest.fixture(scope="session")
def chromium():
    program = shutil.which("chromium")
    if not program:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        yield Tab(browser.new_page())
        browser.close()


@pytest.fixture
def shown(chromium):
    """Opens a report. A console error, an alert or a request fails the test."""
    yield chromium.show
    faults, chromium.faults[:] = chromium.faults.copy(), []
    assert faults == []


@pytest.fixture
def opened(shown, written):
    return lambda *runs: shown(written(*runs).path)


@pytest.fixture(scope="session")
def written_once(tmp_path_factory):
    """For a page that tests share."""

    def write(*runs):
        path = tmp_path_factory.mktemp("page") / "report.html"
        write_report(runs, path)
        return path

    return write


@pytest.fixture(scope="session")
def crossed_file(written_once):
    return written_once(_crossed().run(methods={"lbp": "Texture.", "raw": "Pixels."}))


@pytest.fixture
def crossed_page(shown, crossed_file):
    return shown(crossed_file)


@pytest.fixture
def compiled(tmp_path):
    """Compiles LaTeX fragments in one document, in which nothing may stick out."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not on PATH")

    def compile_(*fragments, options=""):
        head = f"\\documentclass[{options}]{{article}}\\usepackage{{array,booktabs,graphicx}}"
        body = "\n".join(fragments)
        source = f"{head}\n\\begin{{document}}\n{body}\\end{{document}}\n"
        (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, errors="replace"
        )
        assert done.returncode == 0, done.stdout[-2000:]
        assert re.findall("Overfull.*", done.stdout) == []

    return compile_
