import json
import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import bench
from bench.advice import choosing_people, thresholds
from bench.api import datasets
from bench.comparisons import from_faces
from bench.errors import DataCaution, MethodCaution, SampleCaution

pytestmark = pytest.mark.filterwarnings("ignore::bench.errors.Caution")

SELECTING = """
representations = ["raw"]
metrics = ["l2", "wccn"]
select = true
"""


@pytest.fixture(scope="module")
def uneven(embeddings):
    return embeddings([1, 2, 3, 9] * 30, noise=0.7)


def rates(vectors, names, threshold):
    """FMR and FNMR as means over pairs of people, and over people."""
    match, people = cdist(vectors, vectors) <= threshold, np.unique(names)
    member = names == people[:, None]
    counts, photos = member @ match.astype(float) @ member.T, member.sum(axis=1)
    between = (counts / photos / photos[:, None])[np.triu_indices(len(people), 1)]
    own = (counts.diagonal() - photos)[photos > 1] / (photos * (photos - 1))[photos > 1]
    return between.mean(), 1 - own.mean()


@pytest.mark.parametrize("block_rows", [7, 256])
def test_the_rates_equal_brute_force_on_all_the_people(uneven, block_rows, monkeypatch):
    monkeypatch.setattr(from_faces, "_BLOCK_ROWS", block_rows)
    found = bench.calibrate(data=uneven, rep="raw", metric="l2", fmr=0.01)
    assert found.people == 120
    assert (found.fmr, found.fnmr) == pytest.approx(rates(*uneven, found.threshold))
    assert 0 < found.fmr < found.fmr_high <= 0.01
    assert found.fnmr_low < found.fnmr < found.fnmr_high
    for row in found.by_threshold()[::10].itertuples():
        assert (row.fmr, row.fnmr) == pytest.approx(rates(*uneven, row.threshold + 1e-9))


def calibrate(data, **options):
    return bench.calibrate(data, **{"metric": "l2"} | options)


def test_units_and_the_order_of_rows_change_nothing(uneven):
    vectors, names = uneven
    threshold = calibrate(uneven, fmr=0.01).threshold
    assert calibrate((vectors[::-1], names[::-1]), fmr=0.01).threshold == threshold
    scaled = calibrate((vectors * 1000, names), fmr=0.01).threshold
    assert scaled == pytest.approx(1000 * threshold)


def test_a_tie_is_left_out_whole(embeddings):
    vectors, names = embeddings([2] * 100)
    found = bench.calibrate((vectors > 0, names), metric="l1", fmr=0.01)
    assert found.fmr == pytest.approx(rates(1.0 * (vectors > 0), names, found.threshold**0.5)[0])
    assert found.fmr_high <= 0.01


def test_distances_may_be_negative(uneven):
    def lowered(queries, gallery):
        return cdist(queries, gallery) - 100

    plain, found = (bench.calibrate(uneven, metric=metric, fmr=0.01) for metric in ("l2", lowered))
    assert found.threshold == pytest.approx(plain.threshold - 100, abs=0.01)
    assert found.fpir() == pytest.approx(plain.fpir(), abs=0.01)


def test_more_confidence_gives_a_stricter_threshold(uneven):
    loose, strict = (calibrate(uneven, fmr=0.01, confidence=c) for c in (0.8, 0.99))
    assert strict.threshold < loose.threshold


def test_false_alarms_and_rank1_equal_brute_force(embeddings):
    vectors, names = embeddings([2] * 60, noise=0.8)
    found = calibrate((vectors, names), fmr=0.05)
    one_each = vectors[np.unique(names, return_index=True)[1]]
    alone = calibrate((one_each, np.arange(60)), fmr=0.05)
    closest = np.sort(cdist(one_each, one_each), axis=1)[:, 1]
    assert alone.fpir(threshold=6, gallery_size=59).estimate == pytest.approx(np.mean(closest <= 6))
    assert np.isnan([alone.fnmr, alone.rank1().estimate]).all()
    # With one rival, rank-1 is the chance that one's own photo beats a stranger's.
    between, same = cdist(vectors, vectors), names == names[:, None]
    own = (between * same).sum(axis=1, keepdims=True)
    assert 1 - found.rank1(2).estimate == pytest.approx((between <= own)[~same].mean(), rel=0.25)
    assert found.rank1(60).estimate > found.rank1(600).estimate


def test_a_gallery_threshold_holds_in_that_gallery(embeddings):
    data = embeddings([2] * 400)
    found = calibrate(data, gallery_size=3000, fpir=0.1)
    strangers, enrolled = (embeddings([1] * 3000, seed)[0] for seed in (1, 2))
    assert 0.01 < np.mean(cdist(strangers, enrolled).min(axis=1) <= found.threshold) <= 0.1
    assert found.fpir().high <= 0.1
    both = calibrate(data, gallery_size=3, fpir=0.1, fmr=0.001)
    assert both.threshold == calibrate(data).threshold
    assert (found.set_by, both.set_by) == ("fpir", "fmr")
    check = found.checks["fpir"]
    assert (check.people, check.gallery_size) == (40, 399)
    assert check.measured == found.fpir(gallery_size=399).estimate


def test_a_rank1_forecast_is_close_to_a_larger_gallery(embeddings):
    found = calibrate(embeddings([2] * 300, noise=0.6))
    vectors, names = embeddings([2] * 3000, seed=1, noise=0.6)
    first, second = vectors[np.argsort(names)].reshape(3000, 2, -1).swapaxes(0, 1)
    truth = np.mean(cdist(first, second).argmin(axis=1) == np.arange(3000))
    estimate, low, high = found.rank1(3000)
    assert low < truth < high
    assert abs(estimate - truth) < abs(found.rank1(300).estimate - truth)


@pytest.mark.parametrize("metric", ["wccn", "lda(dim=tune(4, 8))"])
def test_no_fit_sees_the_people_who_set_the_threshold(embeddings, metric):
    vectors, names = embeddings([3] * 80)
    found = bench.calibrate((vectors, names), metric=metric, fmr=0.01)
    fitted = np.isin(names, names[found.pipeline.source[1]])
    assert found.people == len(set(names[~fitted])) == 40
    changed = np.where(fitted[:, None], vectors, vectors[::-1] + 1)
    other = bench.calibrate((changed, names), metric=metric, fmr=0.01)
    np.testing.assert_array_equal(*(c.pipeline.transform(vectors) for c in (found, other)))
    assert other.threshold != found.threshold


def test_a_split_column_says_who_is_fitted_on(embeddings):
    vectors, names = embeddings([3] * 80)
    split = np.where(np.isin(names, np.unique(names)[:20]), "train", "test")
    assert bench.calibrate((vectors, names), split=split, metric="wccn", fmr=0.01).people == 60


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fmr": 0.0001}, "takes at least 309. The data has 120.*--fmr 0.001"),
        ({"metric": "wccn"}, "at least 98.*set on the other 60.*--fmr 0.003"),
        ({"gallery_size": 1000, "fpir": 0.01}, "takes at least 735"),
        ({"gallery_size": 10**6}, "from 1 to 120,000"),
        ({"gallery_size": 0}, "--gallery-size"),
        ({"photos_enrolled": 0}, "--photos-enrolled"),
        ({"fpir": 0.1}, "needs --gallery-size"),
        ({"fmr": 1e-9}, "limited to 20,000 faces"),
        ({"fmr": 1}, "--fmr"),
        ({"fmr": float("nan")}, "--fmr"),
        ({"confidence": 95}, "--confidence"),
        ({"metric": "l2 | k_reciprocal"}, "who else is enrolled"),
        ({"run": "."}, "not both"),
    ],
)
def test_what_cannot_be_promised_is_refused(uneven, options, message):
    with pytest.raises(bench.InputError, match=message):
        bench.calibrate(uneven, **{"metric": "l2"} | options)


def test_one_photo_under_two_names_leaves_no_threshold(embeddings):
    vectors, names = embeddings([1] * 100)
    vectors[1] = vectors[0]
    with pytest.raises(bench.InputError, match="bench audit"):
        calibrate((vectors, names))


def test_past_the_limits_photos_are_sampled_before_people(uneven, monkeypatch):
    monkeypatch.setattr(choosing_people, "MAX_FACES", 300)
    found = calibrate(uneven, fmr=0.01)
    assert (found.people, found.faces) == (120, 300)
    assert "300 of 450 faces" in found.notes[0]
    monkeypatch.setattr(choosing_people, "MAX_FACES", 100)
    assert 32 <= calibrate(uneven, fmr=0.01).people < 70


def test_keeping_too_few_pairs_only_makes_the_threshold_stricter(uneven, monkeypatch):
    full = calibrate(uneven, fmr=0.01)
    monkeypatch.setattr(thresholds, "_REACH", 0.01)
    monkeypatch.setattr(thresholds, "_FEWEST_PAIRS", 10)
    found = calibrate(uneven, fmr=0.01)
    assert found.threshold < full.threshold
    assert found.fmr == pytest.approx(rates(*uneven, found.threshold)[0])


def test_memory_stays_far_below_the_matrix_of_pairs(embeddings, uneven, monkeypatch):
    monkeypatch.setattr(from_faces, "_BLOCK_VALUES", 2**16)
    calibrate(uneven)
    data = embeddings([2] * 2000, size=4)
    tracemalloc.start()
    calibrate(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 4000**2 / 8


@pytest.mark.parametrize("metric", ["l1", "linf", "cosine", "chi2"])
@pytest.mark.parametrize("outlier", [1, 1e5])
def test_every_kernel_counts_as_exact_distances_do(uneven, metric, outlier):
    vectors = uneven[0] + 10
    vectors[0] *= outlier
    found = bench.calibrate((vectors, uneven[1]), metric=metric, fmr=0.01, jobs=2)
    exact = bench.calibrate((vectors, uneven[1]), metric=found.pipeline.distances, fmr=0.01)
    assert 0.998 * exact.threshold < found.threshold <= exact.threshold
    assert found.fnmr == pytest.approx(exact.fnmr, abs=0.005)
    assert found.fpir() == pytest.approx(exact.fpir(), abs=0.005)


@pytest.mark.parametrize("noise", [0, 0.02])
def test_copies_of_a_photo_count_once(uneven, noise):
    vectors, names = uneven
    again = vectors + noise * np.random.default_rng(1).normal(size=vectors.shape)
    plain = calibrate(uneven, fmr=0.01)
    found = calibrate((np.vstack([vectors, again]), np.tile(names, 2)), fmr=0.01)
    assert (found.faces, found.threshold, found.fnmr) == (450, plain.threshold, plain.fnmr)
    assert plain.faces == 450
    assert "Left out, as copies or near-copies: 450 faces." in found.notes


@pytest.mark.parametrize("each", [1, 3])
def test_searches_with_several_photos_enrolled_equal_those_of_new_people(embeddings, each):
    target = {"gallery_size": 500, "photos_enrolled": each}
    found = calibrate(embeddings([4] * 800, noise=0.7), fmr=0.0002, **target)
    vectors, names = embeddings([4] * 4000, seed=1, noise=0.7)
    alarms, misses = [], []
    for people in np.split(vectors[np.argsort(names)].reshape(4000, 4, -1), 8):
        gallery = people[:, :each].reshape(500 * each, -1)
        apart = cdist(people[:, 3], gallery).reshape(500, 500, each).min(axis=2)
        named = (apart.argmin(axis=1) == np.arange(500)) & (apart.diagonal() <= found.threshold)
        np.fill_diagonal(apart, np.inf)
        alarms.append(apart.min(axis=1) <= found.threshold)
        misses.append(~named)
    for (estimate, low, high), truth in ((found.fpir(), alarms), (found.fnir(), misses)):
        assert low < np.mean(truth) < high
        assert estimate == pytest.approx(np.mean(truth), rel=0.25)
    assert found.fnir().estimate > 1 - found.rank1().estimate


def test_other_people_stand_in_for_photos_that_the_data_lacks(embeddings):
    data = embeddings([1] * 300)
    found = calibrate(data, gallery_size=50, photos_enrolled=4)
    assert found.fpir() == calibrate(data).fpir(gallery_size=200)
    assert np.isnan(found.fnir().estimate)
    assert found.by_gallery_size().query("not forecast").gallery_size.max() == 74


def test_the_forecast_check_fails_where_tenths_cannot_see_the_twins(embeddings):
    vectors, names = embeddings([1] * 1000, size=64)
    plain = calibrate((vectors, names), gallery_size=2000, fmr=2e-5)
    assert plain.checks["fpir"].passed
    assert not any("forecast" in note for note in plain.notes)
    vectors[:150] = vectors[150:300] + 0.5 * np.random.default_rng(1).normal(size=(150, 64))
    with pytest.warns(SampleCaution, match="fails its check"):
        twins = calibrate((vectors, names), gallery_size=2000, fmr=2e-4)
    assert not twins.checks["fpir"].passed


def test_cautions_are_warnings_and_stay_on_the_result(embeddings):
    with pytest.warns(MethodCaution, match="misses most"):
        found = calibrate(embeddings([2] * 100, noise=2))
    assert [type(caution) for caution in found.cautions] == [MethodCaution]
    assert str(found.cautions[0]) in found.notes
    assert calibrate(embeddings([2] * 100, noise=0.2)).cautions == []


def test_embeddings_of_zeros_match_nobody_and_are_counted(uneven):
    vectors, names = uneven
    blank = np.vstack([vectors, 0 * vectors[:9]]), np.append(names, names[:9])
    with pytest.warns(DataCaution, match="No face was found in 9 photos"):
        assert calibrate(blank).threshold == calibrate(uneven).threshold


def test_the_rates_by_group_equal_brute_force_and_a_close_group_is_named(embeddings):
    vectors, names = embeddings([3] * 300, noise=0.7)
    group = np.where(np.char.str_len(names) < 4, "close", "others")
    vectors[group == "close"] *= 0.8
    with pytest.warns(DataCaution, match="Within close, false matches exceed 0.01"):
        found = calibrate((vectors, names), group=group, fmr=0.01)
    table = found.by_group()
    assert table.group.tolist() == ["close", "others"]
    for row in table.itertuples():
        own = group == row.group
        assert (row.fmr, row.fnmr) == pytest.approx(
            rates(vectors[own], names[own], found.threshold)
        )


class TestListedPairs:
    @pytest.fixture
    def table(self, uneven):
        vectors, names = uneven
        a, b = np.triu_indices(len(names), 1)
        apart = np.linalg.norm(vectors[a] - vectors[b], axis=1)
        columns = {"subject1": names[a], "subject2": names[b], "same": 1 * (names[a] == names[b])}
        return pd.DataFrame(columns | {"similarity": -apart, "a": a, "b": b})

    def test_scores_of_all_pairs_give_what_the_faces_give(self, uneven, table, tmp_path):
        table.drop(columns=["a", "b"]).to_csv(tmp_path / "s.csv", index=False)
        found = bench.calibrate(scores=tmp_path / "s.csv", fmr=0.01, out=tmp_path / "out")
        plain = calibrate(uneven, fmr=0.01)
        assert (found.threshold, found.people, found.pipeline) == (-plain.threshold, 120, None)
        for name in ("fmr", "fmr_high", "fnmr", "fnmr_high"):
            assert getattr(found, name) == pytest.approx(getattr(plain, name))
        assert "score at or over" in (tmp_path / "out" / "calibration.html").read_text("utf-8")

    def test_scores_that_name_nobody_count_each_pair_and_each_failure(self, table, tmp_path):
        table.loc[table.index[table.same == 1][:300], "similarity"] = np.nan
        table["group"] = np.where(table.a % 2, "odd", "even")
        table[["similarity", "same", "group"]].to_csv(tmp_path / "s.csv", index=False)
        with pytest.warns(DataCaution, match="independent"):
            found = bench.calibrate(scores=tmp_path / "s.csv", group="group")
        table["match"] = table.similarity >= found.threshold
        assert [found.fmr, 1 - found.fnmr] == pytest.approx(table.groupby("same").match.mean())
        shares = table.groupby(["same", "group"]).match.mean()
        assert found.by_group().fmr.tolist() == pytest.approx(shares[0].tolist())
        assert found.by_group().fnmr.tolist() == pytest.approx((1 - shares[1]).tolist())
        # The exact binomial bound allows 83 of these 99,825, and one more is kept in reserve.
        assert table.match[table.same == 0].sum() == 82

    def test_a_list_sets_the_threshold_on_its_own_pairs(self, uneven, table, tmp_path):
        some = table[(table.same == 1) | (table.index % 50 == 0)]
        some[["a", "b", "same"]].to_csv(tmp_path / "pairs.csv", index=False)
        some.drop(columns=["a", "b"]).to_csv(tmp_path / "s.csv", index=False)
        found = calibrate(uneven, pairs=tmp_path / "pairs.csv", fmr=0.01)
        assert found.threshold == -bench.calibrate(scores=tmp_path / "s.csv", fmr=0.01).threshold
        with pytest.raises(bench.InputError, match=r"Too few pairs.*--fmr 0.005"):
            calibrate(uneven, pairs=tmp_path / "pairs.csv")
        learned = calibrate(uneven, pairs=tmp_path / "pairs.csv", metric="wccn", fmr=0.05)
        others = some[~some[["a", "b"]].isin(learned.pipeline.source[1]).any(axis=1)]
        assert learned.people == len({*others.subject1, *others.subject2}) <= 60

    def test_a_threshold_for_templates_names_nobody_by_a_photo(self, embeddings, tmp_path):
        vectors, names = embeddings([4] * 40, noise=0.9)
        vectors, names = vectors[np.argsort(names)], np.sort(names)
        a, b = np.triu_indices(80, 1)
        pairs = pd.DataFrame({"a": a, "b": b}).map("t{}".format).assign(same=1 * (a // 2 == b // 2))
        pairs.to_csv(tmp_path / "pairs.csv", index=False)
        template = [f"t{row // 2}" for row in range(160)]
        found = calibrate(
            (vectors, names), template=template, pairs=tmp_path / "pairs.csv", fmr=0.01
        )
        pooled = vectors.reshape(80, 2, -1).sum(axis=1)
        pooled /= np.linalg.norm(pooled, axis=1, keepdims=True)
        assert (found.fmr, found.fnmr) == pytest.approx(rates(pooled, names[::2], found.threshold))
        assert found.pipeline.limit.covering(1, 1) is None

    @pytest.mark.parametrize("source", ["scores", "pairs"])
    @pytest.mark.parametrize("option", ["gallery_size", "photos_enrolled"])
    def test_what_a_list_cannot_answer_is_refused(self, source, option):
        with pytest.raises(bench.InputError, match=f"--{option.replace('_', '-')} cannot apply"):
            bench.calibrate(**{source: "list.csv", option: 3})


class TestFromARun:
    @pytest.fixture
    def data(self, embeddings):
        vectors, names = embeddings([3] * 100)
        return vectors + np.random.default_rng(0).normal(size=(300, 1)) * 3, names

    @pytest.mark.parametrize(
        ("metrics", "protocol", "people"),
        [(["l2", "l1", "correlation"], "leave_one_out", 100), (["l2", "l1", "wccn"], "kfold", 50)],
    )
    def test_the_confidence_is_shared_among_the_rivals(
        self, data, embeddings, tmp_path, metrics, protocol, people
    ):
        bench.run(data=data, rep="raw", metric=metrics, protocol=protocol, out=tmp_path, jobs=1)
        found = bench.calibrate(data, run=tmp_path, fmr=0.01)
        assert (found.pipeline.metric, found.people) == (metrics[-1], people)
        named = bench.calibrate(data, metric=metrics[-1], fmr=0.01, confidence=1 - 0.05 / 3)
        assert (found.threshold, found.fnmr_high) == (named.threshold, named.fnmr_high)
        assert found.pipeline.promise.endswith("95 % confidence")
        new = embeddings([2] * 70, 1, prefix="new")
        assert bench.calibrate(new, run=tmp_path, fmr=0.01).target.rivals == 1
        with pytest.raises(bench.InputError, match="--data"):
            bench.calibrate(run=tmp_path)

    def test_a_winner_among_embeddings_is_calibrated_on_its_file(self, data, tmp_path):
        vectors = {"good": data[0], "poor": np.random.default_rng(1).normal(size=(300, 8))}
        bench.run(data=data, embeddings=vectors, metric="correlation", out=tmp_path, jobs=1)
        found = bench.calibrate(data, run=tmp_path, fmr=0.01)
        assert (found.pipeline.representation, found.target.rivals) == ("raw", 2)
        assert any("embeddings of good" in note for note in found.notes)

    def test_a_folder_of_the_first_format_gives_its_leader(self):
        stored = Path(__file__).parents[1] / "released" / "format1"
        table = pd.read_csv(stored / "runs" / "repeated" / "results.csv")
        leader = table.loc[table.rank1.idxmax()]
        images, names = bench.load("orl").samples[::5, ::4, ::4], np.arange(1000, 1080) // 2
        found = bench.calibrate((images, names), run=stored / "runs" / "repeated", fmr=0.1)
        assert found.pipeline.metric == leader.metric

    @pytest.mark.parametrize(
        "flags",
        [
            ["--data", "a.npz"],
            ["--data", "a.npz", "--suite", "suite.toml"],
            ["--data", "a.npz", "--metric", "l2 | k_reciprocal"],
            ["--embeddings", "a.npz", "--embeddings", "b.npz", "--pairs", "pairs.csv"],
            ["--scores", "a_scores.csv", "--scores", "b_scores.csv", "--group", "group"],
        ],
    )
    def test_every_kind_of_run_leads_to_a_threshold(self, bench_command, tmp_path, flags):
        (tmp_path / "suite.toml").write_text(SELECTING)
        stored = Path(__file__).parents[1] / "released" / "format2"
        flags = [stored / flag if (stored / flag).is_file() else flag for flag in flags]
        assert bench_command("run", *flags, "--jobs", 1, "--out", "run")[0] == 0
        status, printed, errors = bench_command("calibrate", "--run", "run")
        if status:  # too few for the default, and the message says what they can show
            offered = re.search(r"--fmr [\d.]*\d", errors)[0].split()
            status, printed, errors = bench_command("calibrate", "--run", "run", *offered)
        assert status == 0, errors
        assert printed.splitlines()[-1].startswith("Threshold: ")

    def test_after_a_list_all_pairs_are_used_and_the_data_is_read_once(self, tmp_path, monkeypatch):
        stored, paths = Path(__file__).parents[1] / "released" / "format2", []
        given = {"embeddings": stored / "a.npz", "metric": "l2", "jobs": 1}
        bench.run(**given, pairs=stored / "pairs.csv", out=tmp_path)
        expected, read = bench.calibrate(**given, fmr=0.05), datasets.read
        monkeypatch.setattr(datasets, "read", lambda *a, **k: paths.append(a[0]) or read(*a, **k))
        found = bench.calibrate(run=tmp_path, fmr=0.05, jobs=1)
        assert (found.threshold, found.faces, len(paths)) == (expected.threshold, expected.faces, 1)
        assert not any("must hold" in note for note in found.notes)


@pytest.fixture(scope="module")
def saved(embeddings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    calibrate(embeddings([2] * 1000, noise=0.3)).pipeline.save(folder / "pipeline.npz")
    return folder


class TestNaming:
    @pytest.mark.parametrize("photos", [[1] * 900, [30] * 30])
    def test_a_threshold_for_a_pair_is_tightened_for_a_gallery(self, embeddings, saved, photos):
        gallery, strangers = embeddings(photos, 1, noise=0.3), embeddings([1] * 3000, 2, 0.3)[0]
        pipeline, nearest = bench.fit(gallery, pipeline=saved), cdist(strangers, gallery[0]).min(1)
        found = pipeline.identify(gallery[0][0] + 0.1)
        assert found.person == gallery[1][0]
        assert np.mean(nearest <= pipeline.threshold) > 0.05
        assert np.mean(nearest <= found.threshold.value) <= 0.01
        assert "false alarm rate of at most 0.01" in found.threshold.promise
        between = np.argmax((found.threshold.value < nearest) & (nearest <= pipeline.threshold))
        assert not pipeline.search(strangers[between]).match.any()

    def test_past_what_can_be_forecast_nobody_is_named(self, embeddings, saved):
        gallery = embeddings([2] * 6000, 1)
        with pytest.warns(SampleCaution, match="Nobody can be named"):
            assert not bench.search(gallery[0][0], gallery, pipeline=saved).match.any()

    @pytest.mark.parametrize(("name", "covered", "fpir"), [("pair", 1, 0.01), ("gallery", 50, 0.2)])
    def test_a_released_calibration_names_only_where_it_holds(self, name, covered, fpir):
        stored = Path(__file__).parents[1] / "released" / "format2"
        pipeline = bench.load_pipeline(stored / "calibrations" / name)
        limit = pipeline.limit
        assert (limit.fpir, limit.confidence) == (fpir, 0.95)
        assert limit.covering(covered, covered).value == pipeline.threshold
        assert limit.covering(covered, covered + 1) is None
        faces = bench.load(stored / "a.npz")
        assert not bench.search(faces.samples[0], faces, pipeline=pipeline).match.any()

    def test_copies_do_not_flatter_the_misses_on_lfw(self, lfw):
        some = np.unique(lfw["labels"], return_inverse=True)[1] % 8 == 0
        vectors, labels = lfw["embeddings"][some], lfw["labels"][some]
        plain = calibrate((vectors, labels))
        doubled = calibrate((np.tile(vectors, (2, 1)), np.tile(labels, 2)))
        assert doubled.fnmr == pytest.approx(plain.fnmr, abs=0.002)

    def test_strangers_on_lfw_are_named_no_more_often_than_promised(self, lfw):
        vectors, rng = lfw["embeddings"].astype(np.float32), np.random.default_rng(0)
        person = np.unique(lfw["labels"], return_inverse=True)[1]
        turn = rng.permutation(person.max() + 1)[person]
        found = calibrate((vectors[turn < 2000], person[turn < 2000]))
        firsts = np.unique(person, return_index=True)[1]
        enrolled = firsts[(turn[firsts] >= 2000) & (turn[firsts] < 2900)]
        nearest = cdist(vectors[firsts[turn[firsts] >= 2900]], vectors[enrolled]).min(axis=1)
        pipeline = bench.fit((vectors[enrolled], person[enrolled]), pipeline=found.pipeline)
        assert np.mean(nearest <= found.threshold) > 0.15
        assert np.mean(nearest <= pipeline.identify(vectors[0]).threshold.value) <= 0.01


class TestTheCommand:
    @pytest.fixture
    def file(self, uneven, tmp_path):
        np.savez(tmp_path / "<i>staff.npz", embeddings=uneven[0], labels=uneven[1])
        return tmp_path / "<i>staff.npz"

    def test_its_files_agree_and_search_answers_nobody(self, bench_command, file, uneven, tmp_path):
        flags = "--data", file, "--metric", "l2", "--gallery-size", 1000, "--out", "out"
        flags += "--fmr", 0.001, "--fpir", 0.3
        status, printed, _ = bench_command("calibrate", *flags)
        assert status == 0
        out, threshold = tmp_path / "out", calibrate(uneven, gallery_size=1000, fpir=0.3).threshold
        assert printed.endswith(f"which sets it, is --fpir.\nThreshold: {threshold}\n")
        assert sum(len(line) // 100 + 1 for line in printed.splitlines()) <= 20
        assert "Gallery of 1,000 (forecast)" in printed
        assert json.loads((out / "calibration.json").read_text())["threshold"] == threshold
        assert bench.load_pipeline(out).threshold == threshold
        sizes = pd.read_csv(out / "gallery_sizes.csv")
        assert sizes.forecast.tolist() == (sizes.gallery_size > 119).tolist()
        page = (out / "calibration.html").read_text("utf-8")
        assert "&lt;i&gt;staff" in page
        assert "<i>" not in page
        # The curve of false matches ends where the axes' own ticks put the table's last row.
        curve, last = page.split("<svg")[1], pd.read_csv(out / "thresholds.csv").iloc[-1]
        x, y = map(float, re.search(r'polyline points="([^"]*)', curve)[1].split()[-2:])
        across = np.array(re.findall(r"M(\S+) 20V.*?\">([^<]+)</text", curve), float).T
        ticks = re.findall(r"M100 (\S+)H.*?end\">(1 in )?([^<]+)", curve.replace(",", ""))
        up = np.array([(at, 1 / float(n) if rare else n) for at, rare, n in ticks], float).T
        assert x == pytest.approx(np.interp(last.threshold, across[1], across[0]), abs=0.2)
        assert y == pytest.approx(np.interp(np.log(last.fmr), np.log(up[1]), up[0]), abs=0.2)

        for query, answer in ((0.01, uneven[1][0]), (9, "nobody in the gallery")):
            np.save(tmp_path / "query.npy", uneven[0][0] + query)
            found = bench_command("search", "query.npy", "--data", file, "--pipeline", "out")
            assert f"Answer: {answer}\n" in found[1]

    def test_where_search_would_name_nobody_it_offers_flags_that_do(self, bench_command, file):
        printed = bench_command("calibrate", "--data", file)[1]
        offered = re.search(r"--gallery-size 119 --fpir [\d.]*\d", printed)[0].split()
        assert bench_command("calibrate", "--data", file, *offered)[0] == 0
        assert bench.load_pipeline("reports/calibration").limit.covering(119, 119)

    def test_calibrations_into_one_folder_are_all_kept(self, uneven, tmp_path):
        with ThreadPoolExecutor(2) as pool:
            both = [pool.submit(calibrate, uneven, fmr=f, out=tmp_path) for f in (0.01, 0.02)]
        scores = Path(__file__).parents[1] / "released" / "format2" / "a_scores.csv"
        last = bench.calibrate(scores=scores, fmr=0.05, out=tmp_path)
        kept = [bench.load_pipeline(shelf).threshold for shelf in (tmp_path / "earlier").iterdir()]
        assert sorted(kept) == [one.result().threshold for one in both]
        assert json.loads((tmp_path / "calibration.json").read_text())["fnmr"] == last.fnmr
        assert not (tmp_path / "pipeline.npz").exists()

    def test_it_leaves_a_users_own_file_alone(self, bench_command, file, tmp_path):
        (tmp_path / "thresholds.csv").write_text("mine")
        status, _, errors = bench_command("calibrate", "--data", file, "--out", ".")
        assert (status, (tmp_path / "thresholds.csv").read_text()) == (2, "mine")
        assert "another --out" in errors


@pytest.mark.slow
def test_the_threshold_holds_on_the_rest_of_lfw(lfw):
    rng = np.random.default_rng(0)
    vectors = lfw["embeddings"][np.unique(lfw["labels"], return_index=True)[1]]
    vectors, reached = vectors.astype(np.float32), []
    squares = np.square(vectors).sum(axis=1)
    pairs = np.argwhere(np.triu(squares + squares[:, None] - 2 * vectors @ vectors.T < 0.6**2, 1))
    apart = np.linalg.norm(vectors[pairs[:, 0]] - vectors[pairs[:, 1]], axis=1)
    for _ in range(200):
        rest = rng.permutation(len(vectors)) >= 300
        found = calibrate((vectors[~rest], np.arange(300)))
        matches = rest[pairs[apart <= found.threshold]].all(axis=1).sum()
        reached.append(matches / (rest.sum() * (rest.sum() - 1) / 2))
    assert np.mean(np.array(reached) <= 0.001) >= 0.9
    assert np.median(reached) >= 0.0002
