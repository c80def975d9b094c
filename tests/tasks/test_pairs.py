import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

import bench
from bench.errors import InputError
from bench.protocols.pair_folds import HELD
from bench.protocols.pairs import labelled_by_list, pairs
from bench.tasks.pairs import best_threshold
from tests.tasks.stored import read_run

PEOPLE, PHOTOS, FOLDS = 120, 3, 5
PERSON = np.repeat(np.arange(PEOPLE), PHOTOS)
NAMES = np.array([f"p{p}/p{p}_{n % PHOTOS + 1:04d}.jpg" for n, p in enumerate(PERSON)])
X = np.random.default_rng(0).normal(size=(PEOPLE, 6))[PERSON]
X += np.random.default_rng(1).normal(size=X.shape) * 0.7


def listed_pairs():
    """Rows of (first, second, same, fold); no person is in two folds."""
    size, rows = PEOPLE // FOLDS, []
    for fold in range(FOLDS):
        own = np.arange(fold * size, (fold + 1) * size) * PHOTOS
        rows += [(row, row + 1, 1, fold) for row in own]
        rows += [(row + 2, other, 0, fold) for row, other in zip(own, np.roll(own, 1), strict=True)]
    return np.array(rows)


PAIRS = listed_pairs()


def faces(samples=X, **columns):
    return bench.load((samples, PERSON), names=NAMES, **columns)


def written(tmp_path, line="{a},{b},{same},{fold}", header="a,b,same,fold", rows=PAIRS):
    lines = [header] if header else []
    for first, second, same, fold in rows:
        a, b = NAMES[first], NAMES[second]
        cells = {"a": a, "b": b, "same": same, "fold": fold, "sign": 2 * same - 1}
        cells |= {"stem_a": a.split("/")[1][:-4], "stem_b": b.split("/")[1][:-4]}
        cells |= {"word": ["Different", "Same"][same], "truth": bool(same), "other": 1 - same}
        lines.append(line.format(**cells, windows="C:\\lfw\\" + a.replace("/", "\\").upper()))
    (tmp_path / "list.txt").write_text("\n".join(lines) + "\n")
    return str(tmp_path / "list.txt")


def run(file, data=None, options="", **arguments):
    protocol = f"pairs(file={file!r}{options})"
    return bench.run(data=data or faces(), protocol=protocol, jobs=1, **arguments)


@pytest.mark.parametrize("metric", ["l2", lambda a, b: np.linalg.norm(a[:, None] - b, axis=2)])
def test_measures_agree_with_brute_force(tmp_path, metric):
    first, second, same, fold = PAIRS.T
    distance = np.linalg.norm(X[first] - X[second], axis=1)
    accuracies = []
    for k in range(FOLDS):
        others = np.sort(distance[fold != k])
        middles = (others[1:] + others[:-1]) / 2
        best = max(middles, key=lambda t: np.sum(((distance <= t) == same)[fold != k]))
        accuracies.append(np.mean(((distance <= best) == same)[fold == k]))
    far, tar, _ = roc_curve(same, -distance, drop_intermediate=False)

    row = run(written(tmp_path), metric=metric, out=tmp_path / "run").iloc[0]
    assert row.accuracy == pytest.approx(np.mean(accuracies))
    assert row.accuracy_se == pytest.approx(np.std(accuracies, ddof=1) / np.sqrt(FOLDS))
    assert row.auc == pytest.approx(roc_auc_score(same, -distance))
    assert row.eer == pytest.approx(np.maximum(far, 1 - tar).min())
    assert row.accuracy_low < row.accuracy < row.accuracy_high
    assert read_run(tmp_path / "run").outcomes(0)[0].distance == pytest.approx(distance)


@pytest.mark.parametrize(
    ("line", "header"),
    [
        ("{a} {b} {same}", ""),
        ("{sign}\t{stem_a}\t{stem_b}", ""),
        ("{stem_a};{truth};{stem_b}", "My pairs;;\n;;\nLeft;Is same;Right"),
        ("{stem_a} {stem_b} {word}", ""),
        ("{stem_a},{stem_b},{word}", "name1,name2,same"),
        ("{fold},{windows},{b},{same}", ""),
        ("{a},{b},{other}", "one,two,impostor"),
        ("{a},{b}", ""),
        ("{fold}{same},{stem_a},{stem_b},{same}", "id,path1,path2,target"),
        ("{a} {same}\n{b} {same}", ""),
        ("{a} {b} {same}", "240"),
    ],
)
def test_lists_in_other_forms_give_the_same_pairs(tmp_path, line, header):
    [split] = pairs(faces(), file=written(tmp_path, line, header), folds=FOLDS)
    assert np.array_equal([*split.sides, split.same, split.fold], PAIRS.T)


def test_lfws_form_is_read_with_its_folds_and_must_be_whole(tmp_path):
    lines = [f"{FOLDS}\t{PEOPLE // FOLDS}"]
    for a, b, same, _ in PAIRS:
        other = "" if same else f"p{PERSON[b]}\t"
        lines.append(f"p{PERSON[a]}\t{a % PHOTOS + 1}\t{other}{b % PHOTOS + 1}")
    file = tmp_path / "pairs.txt"
    file.write_text("\n".join(lines))
    [split] = pairs(faces(), file=str(file))
    assert np.array_equal([*split.sides, split.same, split.fold], PAIRS.T)
    file.write_text("\n".join(lines[:-1]))
    with pytest.raises(InputError, match="promises 240 pairs, and it has 239"):
        pairs(faces(), file=str(file))


def test_row_numbers_serve_for_faces_with_no_names(tmp_path):
    np.savetxt(tmp_path / "rows.csv", PAIRS[:, :3] + [1, 1, 0], "%d", ",")
    [split] = pairs(bench.load((X, PERSON)), file=str(tmp_path / "rows.csv"))
    assert np.array_equal(split.sides, PAIRS.T[:2])


def test_namesakes_are_told_apart_by_their_folder(tmp_path):
    names = np.array([f"{p}/{n % PHOTOS}.png" for n, p in enumerate(PERSON)])
    data, file = bench.load((X, PERSON), names=names), tmp_path / "list.csv"
    file.write_text("".join(f"x/{names[a]},x/{names[b]},{same}\n" for a, b, same, _ in PAIRS))
    assert np.array_equal(pairs(data, file=str(file))[0].sides, PAIRS.T[:2])
    file.write_text("0.png,1.png,1\n0.png,2.png,0\n")
    with pytest.raises(InputError, match="could be any of"):
        pairs(data, file=str(file))


def test_missing_faces_are_named_and_skipping_them_shifts_no_fold(tmp_path):
    data, file = (
        bench.load((X[1:], PERSON[1:]), names=NAMES[1:]),
        written(tmp_path, "{a},{b},{same}", ""),
    )
    with pytest.raises(InputError, match=r"1 face that the data lacks, in 2 pairs: 'p0/p0_0001"):
        pairs(data, file=file)
    [split] = pairs(data, file=file, missing="skip", folds=FOLDS)
    assert np.array_equal(split.fold, PAIRS[PAIRS[:, :2].all(axis=1), 3])
    assert "Skipped 2 pairs" in " ".join(split.remarks)


@pytest.mark.parametrize(
    ("line", "problem"),
    [("{a},{b},{other}", "1 must mean the same"), ("{a},{b},1", "only one kind")],
)
def test_senseless_flags_are_refused(tmp_path, line, problem):
    with pytest.raises(InputError, match=problem):
        pairs(faces(), file=written(tmp_path, line, ""))


def test_the_list_labels_faces_that_have_none(tmp_path):
    unlabelled, file = replace(faces(), labels=np.full(len(X), "")), written(tmp_path)
    data = labelled_by_list(unlabelled, {"file": file})
    assert run(file, data, metric="l2").accuracy[0] == run(file, metric="l2").accuracy[0]
    assert np.array_equal(data.person[PAIRS[:, 0]] == data.person[PAIRS[:, 1]], PAIRS[:, 2])


def test_a_pickle_is_never_opened(tmp_path):
    (tmp_path / "lfw.bin").write_bytes(b"\x80\x02")
    with pytest.raises(InputError, match="pickle"):
        pairs(faces(), file=str(tmp_path / "lfw.bin"))


def test_made_folds_keep_people_apart_in_a_shuffled_list(tmp_path):
    shuffled = np.random.default_rng(0).permutation(PAIRS)
    [split] = pairs(faces(), file=written(tmp_path, rows=shuffled), folds=FOLDS)
    assert len(set(zip(split.fold, shuffled[:, 3], strict=True))) == FOLDS


@pytest.mark.parametrize("shared", [False, True], ids=["apart", "shared"])
def test_a_folds_people_are_in_no_fit_threshold_or_validation(tmp_path, shared):
    rows = PAIRS.copy()
    rows[::7, 3] = (rows[::7, 3] + shared) % FOLDS
    [split] = pairs(faces(), file=written(tmp_path, rows=rows))
    for k in range(FOLDS):
        tested, fold = set(PERSON[split.sides[:, split.fold == k]].flat), split.for_learning(k)
        validation = fold.for_validation()
        held = set(PERSON[fold.sides[:, fold.for_threshold(k)]].flat)
        assert np.array_equal(fold.for_threshold(k), fold.fold == HELD)
        assert not tested & set(PERSON[split.sides[:, split.for_threshold(k)]].flat)
        assert not tested & (held | set(PERSON[fold.train]))
        assert not held & set(PERSON[fold.train])
        assert {*validation.train, *validation.query} <= set(fold.train)
        assert not set(PERSON[validation.train]) & set(PERSON[validation.query])


def test_changing_a_folds_faces_leaves_its_threshold_and_tuning_alone(tmp_path):
    from bench.running.execution import Resources
    from bench.running.plan import Plan
    from bench.running.runner import Request, Runner, _fold_jobs
    from bench.running.trial import perform
    from bench.suites.files import PublishedFile, Suite

    suite = Suite(
        title="",
        protocol=[f"pairs(file={written(tmp_path)!r})"],
        representations=["raw"],
        metrics=["lda(dim=tune(2, 5))"],
    )
    found = []
    for samples in (X, np.where(PERSON[:, None] < PEOPLE // FOLDS, X[::-1] * 9, X)):
        runner = Runner(Request(Plan(suite), PublishedFile(), 0, []), faces(samples))
        with Resources().fitter(faces(samples)) as fitter:
            found.append(perform(fitter, _fold_jobs(runner.jobs[0][0][1])[0]))
    before, after = found
    assert before.outcome.limit[0] == after.outcome.limit[0]
    assert before.trial.validation == after.trial.validation
    assert not np.allclose(before.outcome.distance, after.outcome.distance)


@pytest.mark.parametrize(("impostors", "measure"), [(1, "accuracy"), (20, "eer")])
def test_a_list_is_tuned_by_the_measure_that_ranks_it(tmp_path, impostors, measure):
    size = PEOPLE // FOLDS
    rows = [row for row in PAIRS if row[2]] + [
        (p * PHOTOS + 2, (p // size * size + (p + step) % size) * PHOTOS, 0, p // size)
        for p in range(PEOPLE)
        for step in range(1, impostors + 1)
    ]
    file = written(tmp_path, rows=rows)

    @bench.representation
    def first(vectors, *, count: int = 1):
        return vectors[:, :count]

    [split], found = pairs(faces(), file=file), []
    for fold in split.scored:
        part = split.for_learning(fold).for_validation()
        distance = np.linalg.norm(np.subtract(*X[part.sides]), axis=1)
        far, tar, _ = roc_curve(part.same, -distance, drop_intermediate=False)
        accuracy = np.max(part.same.mean() * tar + (1 - part.same.mean()) * (1 - far))
        found.append({"accuracy": accuracy, "eer": np.interp(1, far + tar, far)}[measure])
    row = run(file, rep="first(count=tune(1, 6))", metric="l2").iloc[0]
    assert (row.ranked_by, row.tuned) == (measure, "first.count=6")
    assert row.validation == pytest.approx(np.mean(found))


def test_features_are_computed_once_and_folds_are_brought_to_one_scale(tmp_path):
    seen = []

    @bench.representation
    def counting(rows):
        seen.append(len(rows))
        return rows

    @bench.metric
    class Stretch:
        def fit(self, rows, labels):
            self.factor_ = 1 + labels.min() + labels.max()

        def transform(self, rows):
            return rows * self.factor_

    table = run(written(tmp_path), rep="counting", metric=["l2", "stretch"]).set_index("metric")
    assert sum(seen) < 2 * len(X) + 10
    assert table.auc["stretch"] == pytest.approx(table.auc["l2"], abs=0.015)


def test_a_threshold_never_parts_equal_distances():
    same = np.array([True, True, False, False, False])
    assert best_threshold(np.array([1.0, 2, 2, 2, 3]), same) == 1.5
    assert best_threshold(np.ones(5), same) == -np.inf
    assert best_threshold(np.ones(5), ~same) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "metric", "expected"),
    [
        ("lfw_dlib.npz", "l2", (0.9880, 0.0013, 0.9986)),
        ("lfw_dlib.npz", "cosine", (0.9877, 0.0018, 0.9988)),
        ("lfw_grey.npz", "l2", (0.6178, 0.0089, 0.6621)),
    ],
)
def test_lfw(real_data, data, metric, expected):
    row = run(str(real_data / "lfw_pairs/pairs.txt"), real_data / data, metric=metric).iloc[0]
    assert (row.accuracy, row.accuracy_se, row.auc) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("kind", ["pairs", "scores"])
def test_listed_pairs_load_no_slow_library(tmp_path, kind):
    np.savez(tmp_path / "net.npz", embeddings=X, labels=PERSON, names=NAMES)
    (tmp_path / "scores.csv").write_text("score,same\n" + "0.9,1\n0.1,0\n" * 20)
    given = {
        "pairs": ["--embeddings", "net.npz", "--pairs", written(tmp_path)],
        "scores": ["--scores", "scores.csv"],
    }
    command = [sys.executable, "-X", "importtime", "-m", "bench", "run", *given[kind]]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in said.splitlines()}
    assert "pandas" in loaded
    assert not loaded & {"numba", "sklearn", "scipy.stats"}
