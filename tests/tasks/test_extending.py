"""A new task and a new searcher are each one definition, and no source file changes."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import bench
from bench.ranking.ranking import Ranking
from bench.results.table import results_table
from bench.statistics.query_scores import QueryScores
from bench.tasks import task as tasks
from tests.tasks.stored import read_run


@pytest.fixture
def _private_tasks(monkeypatch):
    tasks.task_named("retrieval")
    monkeypatch.setattr(tasks, "_tasks", dict(tasks._tasks))


@pytest.mark.usefixtures("_private_tasks")
def test_a_sixth_task_is_run_tuned_stored_compared_and_reported(few_faces, bench_command, tmp_path):
    @dataclass(frozen=True, eq=False, kw_only=True)
    class Neighbourhoods(tasks.Outcome):
        nearest: np.ndarray

    class Purity(tasks.Task):
        name, outcome, main = "purity", Neighbourhoods, "purity"
        measured: ClassVar = {"purity": tasks.Measure("Purity", "Share of three neighbours.")}

        def run(self, setup):
            found = setup.searcher.rank(setup.search())
            return Neighbourhoods(queries=setup.split.query, nearest=found.neighbours[:, :3])

        def scores(self, outcome, person, ranks=()):
            right = (person[outcome.nearest] == person[outcome.queries, None]).mean(axis=1)
            return QueryScores(("purity",), outcome.queries, right[None], np.ones(len(right)))

    @bench.protocol
    def halves(faces):
        train, test = np.split(np.arange(len(faces)), 2)
        return [bench.Split(train, test, test, task="purity")]

    out, metrics = tmp_path / "run", ["l2", "mahalanobis(dim=tune(2, 8))"]
    table = bench.run(data=few_faces, metric=metrics, protocol="halves", out=out, jobs=1)

    rows, labels = few_faces[0][36:].reshape(36, -1).astype(float), few_faces[1][36:]
    nearest = cdist(rows, rows).argsort(axis=1)[:, 1:4]
    expected = np.mean(labels[nearest] == labels[:, None])
    assert table.set_index("metric").purity["l2"] == pytest.approx(expected)
    stored = results_table(read_run(out))
    assert stored.purity_low[0] < stored.purity[0] == pytest.approx(expected)
    assert stored.tuned[1]
    assert bench.compare(out, out).measure.tolist() == ["purity", "purity"]
    assert "Share of three neighbours" in (out / "report.html").read_text("utf-8")


def test_a_second_searcher_gives_the_ranks(few_faces):
    @bench.metric("farthest_first", role="searcher")
    class FarthestFirst:
        def rank(self, search):
            space = search.space
            distances = space.distance.pairwise(space.queries, space.gallery)
            order = np.argsort(-distances, axis=1)[:, :-1]  # the last is the query itself
            hits = search.gallery_people[order] == search.query_people[:, None]
            return Ranking(
                ranks=np.nonzero(hits)[1] + 1,
                offsets=np.append(0, hits.sum(axis=1).cumsum()),
                neighbours=space.gallery_rows[order[:, :10]],
                distances=np.take_along_axis(distances, order[:, :10], axis=1),
                tied=np.zeros(len(order), bool),
            )

    metrics = ["l1", "l1 | farthest_first"]
    table = bench.run(data=few_faces, metric=metrics, protocol="leave_one_out", jobs=1)
    rows, labels = few_faces[0].reshape(72, -1).astype(float), few_faces[1]
    farthest = cdist(rows, rows, "cityblock").argmax(axis=1)
    assert table.metric.tolist() == metrics
    assert table.rank1[0] > 0.9 > table.rank1[1] == np.mean(labels[farthest] == labels)


def test_only_tasks_and_the_protocols_that_ask_for_them_spell_their_names():
    root = Path(bench.__file__).parent
    spelled = re.compile(r"""["'](retrieval|verification|open_set|classification|clustering)["']""")
    files = (file for end in ("py", "js", "html") for file in root.rglob(f"*.{end}"))
    others = [file for file in files if file.parent.name not in ("tasks", "protocols")]
    assert [file.name for file in others if spelled.search(file.read_text("utf-8"))] == []
