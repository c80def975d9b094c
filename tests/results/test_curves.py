from functools import partial

import numpy as np
import pandas as pd
import pytest

from bench.data.faces import Faces
from bench.protocols.divisions import closed_set, open_set, verification
from bench.report.exhibits.confusion import confusion_of
from bench.results.scores import per_group, per_person, trial_scores
from bench.results.table import results_table
from tests.results.made_up import FACES, blurred, run_of


def curve(run, kind):
    return run.task(0).curves[kind].points(run.outcomes(0), run.faces["person"])


def confusion(run):
    return confusion_of(run.outcomes(0)[0], run.faces["person"], run.faces["people"])


def test_retrieval_curves_agree_with_the_table():
    run = run_of({"a": blurred(1)}, protocol=closed_set)
    row = results_table(run).iloc[0]
    cmc = curve(run, "cmc").set_index("rank")["rate"]
    assert cmc[[1, 5, 10]].tolist() == pytest.approx(row[["rank1", "rank5", "rank10"]].tolist())
    assert curve(run, "precision_recall")["precision"].mean() == pytest.approx(row["map11"])


@pytest.mark.parametrize(
    ("protocol", "kind", "height", "rate", "attempts"),
    [
        (verification, "roc", "tar", 0.01, 19_000),
        (open_set, "open_set", "dir", 0.1, 100),
    ],
)
def test_threshold_curves_agree_with_the_table(protocol, kind, height, rate, attempts):
    run = run_of({"a": blurred(0.5)}, protocol=partial(protocol, train=0))
    points, row = curve(run, kind).set_index("far"), results_table(run).iloc[0]
    assert points.loc[rate, height] == pytest.approx(row[f"{height}_at_{rate}"])
    assert points.loc[rate, "threshold"] == pytest.approx(row[f"threshold_at_{rate}"])
    assert points[height].is_monotonic_increasing
    assert points.index[0] == pytest.approx({"tar": 3, "dir": 5}[height] / attempts)


@pytest.mark.parametrize("count", [12, 20, 31])
def test_matching_puts_the_accuracy_on_the_diagonal(count):
    clusters = (np.roll(FACES.person, 3) * 7 + np.arange(200) % 2) % count
    run = run_of({"a": ("clustering", {"queries": np.arange(200), "clusters": clusters})})
    people, matched, counts = confusion(run)
    assert np.trace(counts) / 200 == pytest.approx(results_table(run)["accuracy"][0])
    for label, row in zip(people, counts, strict=True):
        own = clusters[FACES.labels == label]
        assert row.tolist() == [np.sum(own == cluster) for cluster in matched]


def test_a_classifiers_curves():
    predicted = np.where(np.arange(200) < 150, FACES.person, 0)
    arrays = {"queries": np.arange(200), "predicted": predicted, "confidence": -np.arange(200.0)}
    run = run_of({"a": ("classification", arrays)})
    precision = curve(run, "rejection").set_index("recall")["precision"]
    assert precision[[0.75, 1.0]].tolist() == [1, 0.75]
    assert confusion(run)[2][:, 0].sum() == 60


def test_breakdowns_add_up_to_the_score():
    group = np.where(FACES.person < 3, "few", "many")
    faces = Faces(FACES.samples, np.append(FACES.labels[:-1], "loner"), columns={"group": group})
    run = run_of({"a": blurred(1)}, faces)
    score = results_table(run)["map"][0]
    people, groups = per_person(run, 0), per_group(run, 0)
    [trial] = trial_scores(run, 0)
    values = np.where(trial.weights > 0, trial.values[trial.names.index("map")], np.nan)
    queries = pd.DataFrame({"map": values, "person": faces.person})

    assert queries["map"].mean() == pytest.approx(score)
    assert faces.labels[queries["map"].isna()].tolist() == ["loner"]
    expected = queries.groupby("person")["map"].mean().dropna()
    assert people["map"].tolist() == pytest.approx(expected.tolist())
    assert groups["queries"].tolist() == [30, 169]
    assert groups["map"].tolist() == pytest.approx(queries.groupby(group)["map"].mean().tolist())
    few, many = groups["map_high"] - groups["map_low"]
    assert few > 2 * many
    assert per_group(run_of({"a": blurred(1)}), 0).empty
