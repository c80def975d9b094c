from functools import partial

import numpy as np
import pytest

from bench.data.faces import Faces
from bench.protocols.closed_set import closed_set
from bench.protocols.disjoint import verification
from bench.protocols.open_set import open_set
from bench.results import curves
from bench.results.breakdown import per_group, per_person, per_query
from bench.results.table import results_table
from tests.results.made_up import FACES, blurred, run_of


def test_retrieval_curves_agree_with_the_table():
    run = run_of({"a": blurred(1)}, protocol=closed_set)
    row = results_table(run).iloc[0]
    cmc = curves.cmc(run, 0).set_index("rank")["rate"]
    assert cmc[[1, 5, 10]].tolist() == pytest.approx(row[["rank1", "rank5", "rank10"]].tolist())
    assert curves.precision_recall(run, 0)["precision"].mean() == pytest.approx(row["map11"])
    rejection = curves.rejection_curve(run, 0)["precision"]
    assert rejection.iloc[9] > rejection.iloc[-1] == pytest.approx(row["rank1"])


@pytest.mark.parametrize(
    ("protocol", "curve", "height", "rate", "attempts"),
    [
        (verification, curves.roc, "tar", 0.01, 19_000),
        (open_set, curves.open_set_curve, "dir", 0.1, 100),
    ],
)
def test_threshold_curves_agree_with_the_table(protocol, curve, height, rate, attempts):
    run = run_of({"a": blurred(0.5)}, protocol=partial(protocol, train=0))
    points, row = curve(run, 0).set_index("far"), results_table(run).iloc[0]
    assert points.loc[rate, height] == pytest.approx(row[f"{height}_at_{rate}"])
    assert points.loc[rate, "threshold"] == pytest.approx(row[f"threshold_at_{rate}"])
    assert points[height].is_monotonic_increasing
    assert points.index[0] == pytest.approx(5 / attempts)


@pytest.mark.parametrize("count", [12, 20, 31])
def test_matching_puts_the_accuracy_on_the_diagonal(count):
    clusters = (np.roll(FACES.person, 3) * 7 + np.arange(200) % 2) % count
    run = run_of({"a": ("clustering", {"queries": np.arange(200), "clusters": clusters})})
    matrix = curves.confusion(run, 0)
    assert np.trace(matrix.after) / 200 == pytest.approx(results_table(run)["accuracy"][0])
    for label, row in zip(matrix.people, matrix.after, strict=True):
        own = clusters[FACES.labels == label]
        assert row.tolist() == [np.sum(own == cluster) for cluster in matrix.clusters]


def test_a_classifiers_curves():
    predicted = np.where(np.arange(200) < 150, FACES.person, 0)
    arrays = {"queries": np.arange(200), "predicted": predicted, "confidence": -np.arange(200.0)}
    run = run_of({"a": ("classification", arrays)})
    precision = curves.precision_recall(run, 0).set_index("recall")["precision"]
    assert precision[[0.75, 1.0]].tolist() == [1, 0.75]
    assert curves.confusion(run, 0).after[:, 0].sum() == 60


def test_breakdowns_add_up_to_the_score():
    group = np.where(FACES.person < 3, "few", "many")
    faces = Faces(FACES.samples, np.append(FACES.labels[:-1], "loner"), columns={"group": group})
    run = run_of({"a": blurred(1)}, faces)
    score = results_table(run)["map"][0]
    queries, people, groups = (part(run, 0) for part in (per_query, per_person, per_group))

    assert queries["map"].mean() == pytest.approx(score)
    assert queries.loc[queries["map"].isna(), "label"].tolist() == ["loner"]
    expected = queries.groupby("person")["map"].mean().dropna()
    assert people["map"].tolist() == pytest.approx(expected.tolist())
    assert groups["queries"].tolist() == [30, 169]
    assert groups["map"].tolist() == pytest.approx(queries.groupby(group)["map"].mean().tolist())
    few, many = groups["map_high"] - groups["map_low"]
    assert few > 2 * many
    assert per_group(run_of({"a": blurred(1)}), 0).empty
