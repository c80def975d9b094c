"""Where the field's usual measure would mislead, the verdict goes by one that does not."""

from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_curve

import bench
from bench.advice.answer import answer
from bench.data.faces import Faces
from bench.data.score_files import Scores
from bench.protocols.divisions import verification
from bench.report.page import write_report
from bench.results.run import read_runs
from bench.results.table import results_table
from bench.running import score_files
from tests.results.made_up import run_of
from tests.statistics.simulation import World

ALL_PAIRS = partial(verification, train=0)


@pytest.mark.parametrize(("impostors", "measure"), [(1, "accuracy"), (60, "eer")])
def test_a_list_of_mostly_impostors_is_ranked_by_eer(tmp_path, impostors, measure):
    person = np.arange(200) // 2
    names = [f"p{p}/{n}.jpg" for n, p in enumerate(person)]
    steps = (1, *range(2, 2 + 2 * impostors, 2))
    pairs = (f"{names[n]},{names[(n + step) % 200]}" for n in range(0, 200, 2) for step in steps)
    (tmp_path / "list.csv").write_text("\n".join(pairs))
    perfect = bench.load((np.eye(100)[person], person), names=names)
    table = bench.run(data=perfect, pairs=tmp_path / "list.csv", metric="l2", jobs=1)
    assert table.loc[0, ["ranked_by", "recommended", "chance"]].tolist() == [measure, True, 0.5]


@pytest.mark.parametrize("blank", ["genuine", "impostors"])
def test_leaving_hard_pairs_blank_does_not_win(blank, tmp_path):
    rng, same = np.random.default_rng(0), np.arange(6000) % 3 == 0
    honest = rng.normal(3.0 * same)
    hard = same & (honest < 2) if blank == "genuine" else ~same & (honest > 1)
    shy = np.where(hard, np.nan, honest)
    run = score_files.run_of([("shy", Scores(shy, same)), ("honest", Scores(honest, same))])
    first, second = results_table(run).itertuples()
    assert first.eer < 0.5 * second.eer
    assert (first.ties_best, first.recommended, second.recommended) == (False, False, True)
    accepted = shy >= first.eer_threshold
    errors = np.mean(~accepted[same]), np.mean((accepted | hard)[~same])
    assert first.eer_with_failures == pytest.approx(np.mean(errors), abs=5e-4)
    assert second.eer_with_failures == pytest.approx(second.eer)
    share = hard[same if blank == "genuine" else ~same].mean() / 2
    assert f"shy failed on {100 * share:.2g} %, and honest on none" in answer([run]).reasons[1]
    write_report([run], tmp_path / "report.html")
    assert "EER with failures" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_interval_with_blank_scores_is_as_wide_as_its_scatter():
    rng, same = np.random.default_rng(0), np.arange(2000) % 2 == 0
    rows = []
    for _ in range(100):
        values = np.where(rng.random(2000) < 0.2, np.nan, rng.normal(5.0 * same))
        rows.append(results_table(score_files.run_of([("a", Scores(values, same))])).iloc[0])
    half = np.mean([row.eer_with_failures_high - row.eer_with_failures_low for row in rows]) / 2
    assert half == pytest.approx(1.96 * np.std([row.eer_with_failures for row in rows]), rel=0.2)


def test_a_model_is_charged_for_its_own_photos_with_no_face(tmp_path):
    faces = World(people=60, photos=5, noise=0.6).draw(np.random.default_rng(0))
    vague = faces.samples + np.random.default_rng(1).normal(0, 0.2, faces.samples.shape)
    picky = faces.samples * (np.arange(300) % 5 > 0)[:, None]
    models = {"net-2": picky, "net": vague}
    options = {"metric": "l2", "protocol": "leave_one_out", "jobs": 1, "out": tmp_path}
    table = bench.run(embeddings=models, labels=faces.labels, **options).set_index("representation")
    assert table["map"].idxmax() != "net"
    assert table.index[table.recommended].tolist() == ["net"]
    assert (table.map_with_failures / table["map"]).tolist() == pytest.approx([1, 0.8])
    assert "failed on 20 %" in answer(read_runs(tmp_path)).reasons[1]


def eer_by_person(features, person):
    """Each ordered pair weighs one over the pairs of that kind which its first person has."""
    first, second = np.nonzero(~np.eye(len(person), dtype=bool))
    same = person[first] == person[second]
    key = 2 * person[first] + same
    score = -cdist(features, features)[first, second]
    far, tar, _ = roc_curve(same, score, sample_weight=1 / np.bincount(key)[key])
    return np.interp(1, far + tar, far)


def test_one_much_photographed_person_does_not_decide_verification():
    rng, person = np.random.default_rng(0), np.append(np.arange(600) // 4, np.full(100, 150))
    centres, noise = rng.normal(size=(151, 16))[person], rng.normal(size=(700, 16))
    star = (person == 150)[:, None]
    cells = {
        "knows the star": centres + noise * np.where(star, 0.3, 0.8),
        "knows the rest": centres + noise * np.where(star, 1.0, 0.6),
    }
    run = run_of(cells, Faces(centres, person.astype(str)), ALL_PAIRS)
    table = results_table(run)
    assert table.eer.idxmin() == 0
    assert table.recommended.tolist() == table.ties_best.tolist() == [False, True]
    expected = [eer_by_person(features, person) for features in cells.values()]
    assert table.eer_by_person.tolist() == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("spread", "expected"), [(0, 0.5), (1, 0)], ids=["all equal", "perfect"])
def test_the_extremes_by_person(spread, expected):
    person = np.append(np.arange(20) // 2, np.full(9, 10))
    features = spread * np.eye(11)[person]
    table = results_table(run_of({"a": features}, Faces(features, person), ALL_PAIRS))
    assert table.eer_by_person[0] == pytest.approx(expected)
    assert table.recommended[0] == bool(spread)


def test_people_with_equally_many_photos_need_no_other_measure():
    table = results_table(
        run_of({"a": World().draw(np.random.default_rng(0)).samples}, protocol=ALL_PAIRS)
    )
    assert table.ranked_by[0] == "eer"
    assert "eer_by_person" not in table


def test_lfw_by_person(real_data):
    data = np.load(real_data / "lfw_dlib.npz")
    person = np.unique(data["labels"], return_inverse=True)[1]
    kept = person % 6 == np.bincount(person).argmax() % 6
    features, person = data["embeddings"][kept], person[kept]
    [row] = results_table(run_of({"a": features}, Faces(features, person), ALL_PAIRS)).itertuples()
    # One person's only pair is a step of 1 / people, and the curve is interpolated across steps.
    assert row.eer_by_person == pytest.approx(eer_by_person(features, person), abs=0.1 / row.people)
