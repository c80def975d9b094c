import re
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import norm, t, ttest_rel

import bench
from bench.advice.answer import answer
from bench.advice.effects import effects
from bench.data.faces import Faces
from bench.results.cautions import cautions
from bench.results.conditions import conditions
from bench.results.scores import cell_scores, per_person
from bench.results.table import results_table
from bench.statistics.paired import difference
from bench.tasks.ranked import Ranked
from bench.tasks.retrieval import Retrieval
from tests.results.made_up import blurred, run_of
from tests.statistics.simulation import World
from tests.tasks.stored import read_run

MANY = World(people=150, photos=6, noise=0.7).draw(np.random.default_rng(0))


def judged(cells, seconds=(), faces=MANY, **manifest):
    run = run_of(cells, faces, **manifest)
    for cell, time in zip(run.manifest.cells, seconds, strict=False):
        cell.trials[0].feature_seconds = cell.trials[0].query_seconds = 0
        cell.trials[0].fit_seconds = time
    return run


def recommended(run):
    table = results_table(run)
    return table.representation[table.recommended].tolist()


@pytest.mark.parametrize(
    ("blur", "seconds", "margin", "expected"),
    [
        (0.08, (9, 1), None, "cheap"),
        (0.08, (9, 1), 0.001, "best"),
        (0.4, (9, 1), None, "best"),
        (0.4, (9, 1), 0.3, "cheap"),
        (0.08, (9, 8), None, "best"),
        (0.08, (0.009, 0.001), None, "best"),
    ],
)
def test_a_cheaper_cell_needs_a_proven_margin_and_a_real_saving(blur, seconds, margin, expected):
    run = judged({"best": MANY.samples, "cheap": blurred(blur, MANY)}, seconds, margin=margin)
    assert results_table(run).best.tolist() == [True, False]
    assert recommended(run) == [expected]
    assert answer([run]).headline == f"Use {expected} × l2."


@pytest.mark.parametrize(("margin", "expected"), [(None, "best"), (0.02, "cheap")])
def test_a_saving_does_not_excuse_doubling_a_small_error(margin, expected):
    easy = World(people=400, photos=6, noise=0.3).draw(np.random.default_rng(0))
    run = judged({"best": easy.samples, "cheap": blurred(0.15, easy)}, (9, 1), easy, margin=margin)
    best, cheap = results_table(run).itertuples()
    assert 1 - cheap.map > 1.5 * (1 - best.map)
    assert cheap.gap_high < 0.02
    assert recommended(run) == [expected]


def test_on_lfws_pairs_a_saving_of_448_bytes_does_not_excuse_twice_the_errors(real_data):
    table = bench.run(
        embeddings={"dlib": real_data / "lfw_dlib.npz"},
        pairs=real_data / "lfw_pairs/pairs.txt",
        rep=["dlib", "dlib | pca(dim=16)"],
        metric="l2",
        jobs=1,
    )
    assert table.gap_high.max() < 0.02
    assert table.representation[table.recommended].tolist() == ["dlib"]


def test_a_row_that_another_beats_on_score_size_and_speed_is_never_recommended():
    cells = {"exact": MANY.samples, "small": blurred(0.02, MANY), "graph": blurred(0.06, MANY)}
    run = judged(cells, (9, 9, 0), margin=0.05)
    for cell, size in zip(run.manifest.cells, (64, 60, 80), strict=True):
        cell.trials[0].bytes_per_face = size
    assert results_table(run)["rank"].idxmax() == 2
    assert recommended(run) != ["graph"]


@pytest.mark.parametrize(("noise", "either"), [(0.7, True), (0.4, False)])
def test_either_will_do_only_within_a_tenth_of_the_error(noise, either):
    faces = World(people=150, photos=6, noise=noise).draw(np.random.default_rng(0))
    run = judged({"a": faces.samples, "b": blurred(0.02, faces)}, (), faces)
    table, last = results_table(run), answer([run]).reasons[-1]
    assert table.ties_best.all()
    assert table.gap_high.max() < 0.02
    assert ("either will do" in last, last.startswith("In mAP")) == (either, either)


def test_a_cheap_cell_that_merely_ties_is_not_recommended():
    few = World(people=8, photos=4).draw(np.random.default_rng(0))
    run = judged({"best": few.samples, "cheap": blurred(0.4, few)}, (9, 1), few)
    assert results_table(run).ties_best.all()
    assert recommended(run) == ["best"]


@pytest.mark.parametrize("seed", range(5))
def test_shuffled_labels_have_no_winner(seed):
    faces = World(people=16).draw(np.random.default_rng(seed))
    faces = Faces(faces.samples, np.random.default_rng(seed).permutation(faces.labels))
    columns = np.random.default_rng(seed).permuted(np.tile(np.arange(16), (20, 1)), axis=1)
    run = judged({str(k): faces.samples[:, some[:4]] for k, some in enumerate(columns)}, (), faces)
    assert recommended(run) == []
    assert answer([run]).headline == "No winner."


def test_chance_is_the_mean_over_every_possible_ranking():
    orders = np.array(list(combinations(range(1, 10), 3)))
    outcome = Ranked(
        queries=np.arange(len(orders)),
        ranks=orders.ravel(),
        offsets=3 * np.arange(len(orders) + 1),
        **dict.fromkeys(("neighbours", "distances", "tied"), np.zeros((len(orders), 0), int)),
    )
    for measure, expected in (("map", [1, 2, 3] / orders), ("rank1", orders[:, 0] == 1)):
        assert Retrieval().chance(outcome, None, 9, measure) == pytest.approx(expected.mean())


@pytest.mark.parametrize(
    ("protocol", "metric"),
    [
        ("leave_one_out", "l2"),
        ("closed_set(repeats=1)", "l2"),
        ("verification(train=0)", "l2"),
        ("open_set(train=0, enrolled=4, repeats=10)", "l2"),
        ("closed_set(repeats=3)", "knn"),
        ("disjoint", "agglomerative"),
    ],
)
def test_noise_scores_what_chance_says(protocol, metric):
    noise = np.random.default_rng(0).normal(size=(600, 12)), np.arange(600) % 20
    [row] = bench.run(data=noise, metric=metric, protocol=protocol, jobs=1).to_dict("records")
    assert row[row["ranked_by"]] == pytest.approx(row["chance"], abs=0.025)
    assert not row["recommended"]


def test_the_people_needed_give_the_paired_test_four_chances_in_five():
    faces = World(people=40, photos=8, noise=0.8).draw(np.random.default_rng(0))
    run = judged({"a": faces.samples, "b": blurred(0.12, faces)}, (), faces, margin=0)
    needed = int(
        re.search(r"about ([\d,]+) test people", answer([run]).reasons[-1])[1].replace(",", "")
    )
    found = difference(*(cell_scores(run)[cell] for cell in (0, 1)), "map")
    error = (found.high - found.value) / t.ppf(0.975, 39) * np.sqrt(40 / needed)
    assert norm.cdf(found.value / error - norm.ppf(0.95)) >= 0.78
    assert norm.cdf(found.value / error - norm.ppf(0.95)) <= 0.82


def test_an_effect_is_the_mean_paired_change_over_shared_partners(few_faces, tmp_path):
    rep, metric = ["raw", "equalize", "pca(dim=5)"], ["l2", "l1", "chi2"]
    options = {"protocol": "leave_one_out", "out": tmp_path, "jobs": 1}
    bench.run(data=few_faces, rep=rep[:2], metric=metric, **options)
    run = read_run(tmp_path)
    people = np.array([per_person(run, cell)["map"] for cell in range(6)]).reshape(2, 3, -1)
    found = effects(conditions(run)).set_index("name")
    assert found.against.to_dict() == {"equalize": "raw", "l1": "l2", "chi2": "l2"}
    for name, changed, plain in (
        ("l1", people[:, 1], people[:, 0]),
        ("equalize", people[1], people[0]),
    ):
        test = ttest_rel(changed.mean(axis=0), plain.mean(axis=0))
        low, high = test.confidence_interval()
        assert found.effect[name] == pytest.approx((low + high) / 2)
        assert 0.7 < (found.effect_high - found.effect_low)[name] / (high - low) < 2


def test_kfold_says_that_it_shrinks_the_gallery_on_its_own_board_only(few_faces, tmp_path):
    bench.run(
        data=few_faces, rep="raw", protocol=["kfold(folds=3)", "disjoint"], out=tmp_path, jobs=1
    )
    run = read_run(tmp_path)
    assert any("about 4 of the 12 people" in text for text in map(str, cautions(run, [0])))
    assert not any("Each fold" in text for text in map(str, cautions(run, [1])))


def test_swept_values_have_columns(few_faces):
    table = bench.run(data=few_faces, rep=["raw", "pca(dim=[2, 4])"], jobs=1).sort_values("cell")
    np.testing.assert_array_equal(table["pca.dim"], [np.nan, 2, 4])


def test_one_much_photographed_person_is_named():
    labels = np.append(np.arange(80) // 2, np.full(120, 99)).astype(str)
    faces = Faces(np.random.default_rng(0).normal(size=(200, 4)), labels)
    assert any(
        text.startswith("99 has so many photos as to make up 60 %")
        for text in map(str, cautions(judged({"a": faces.samples}, (), faces)))
    )


def test_photos_with_no_face_can_count_as_failures():
    run = judged({"a": MANY.samples})
    run.manifest.data.failures = 100
    [row] = results_table(run).to_dict("records")
    assert row["rank1_with_failures"] == pytest.approx(row["rank1"] * 900 / 1000)
    assert f"no face as errors, it scores {0.9 * row['map']:.3f}." in answer([run]).reasons[1]


def test_the_terminal_says_which_group_fares_worse(bench_command, tmp_path):
    rows = [("0.9", "1", "a"), ("0.9", "1", "b")] * 200 + [("0.1", "0", "a")] * 180
    rows += [("0.8", "0", "a")] * 20 + [("0.8", "0", "b")] * 80 + [("0.1", "0", "b")] * 120
    (tmp_path / "s.csv").write_text("\n".join(map(",".join, [("score", "same", "group"), *rows])))
    status, out, _ = bench_command("run", "--scores", "s.csv", "--threshold", "0.5")
    assert status == 0
    assert (
        "(FMR) are more common for b (0.400) than for a (0.100): more than chance explains" in out
    )
    assert bench_command("run", "--scores", "s.csv", "--rep", "lbp")[0] == 2
