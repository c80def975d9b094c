"""What a run makes of its cells: statuses, trials, sharing and warnings."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import average_precision_score

import bench
from tests.tasks.stored import read_run


def by_metric(table, column):
    return dict(zip(table.metric, table[column], strict=True))


def test_a_run_equals_scipy_and_scikit_learn(few_faces):
    images, labels = few_faces
    test, people = images[48:].reshape(24, -1).astype(float), labels[48:]
    table = bench.run(data=few_faces, metric=["l1", "l2", "cosine"], protocol="disjoint(train=8)")
    for ours, theirs in {"l1": "cityblock", "l2": "euclidean", "cosine": "cosine"}.items():
        distances = cdist(test, test, theirs)
        precisions = [
            average_precision_score(np.delete(people == people[q], q), -np.delete(distances[q], q))
            for q in range(24)
        ]
        assert by_metric(table, "map")[ours] == pytest.approx(np.mean(precisions))


def test_undefined_cells_are_skipped_and_failing_ones_stop_nothing(few_faces):
    @bench.metric
    def broken(queries, gallery):
        raise RuntimeError("out of\nluck")

    table = bench.run(data=few_faces, rep="pca", metric=["chi2", "broken", "l1", "knn"], jobs=1)
    assert by_metric(table, "status") == {
        "l1": "ok",
        "chi2": "skipped",
        "knn": "skipped",
        "broken": "failed",
    }
    assert "non-negative" in by_metric(table, "reason")["chi2"]
    assert by_metric(table, "reason")["broken"].startswith("RuntimeError: out of luck (")


def test_only_random_methods_are_repeated_over_seeds(few_faces, tmp_path):
    cells = {"metric": ["kmeans(clusters=5)", "agglomerative"], "protocol": "kfold(folds=2)"}
    bench.run(data=few_faces, **cells, repeats=3, seed=7, jobs=1, out=tmp_path)
    run = read_run(tmp_path)
    random, fixed = ([(t.split, t.seed) for t in cell.trials] for cell in run.manifest.cells)
    assert random == [(split, seed) for split in (0, 1) for seed in (7, 8, 9)]
    assert fixed == [(0, 7), (1, 7)]
    assert len({run.arrays[0, trial]["clusters"].tobytes() for trial in range(3)}) > 1


def test_one_pca_serves_a_whole_sweep(few_faces):
    from bench.arrays import seconds_saved_by_sharing

    data = (few_faces[0][:, 1:], few_faces[1])  # faces that no other test has seen
    saved = []

    @bench.metric
    def witness(queries, gallery):
        saved.append(seconds_saved_by_sharing())
        return cdist(queries, gallery)

    start = seconds_saved_by_sharing()
    bench.run(data=data, metric="mahalanobis(dim=[2, 3, 4]) | witness", jobs=1)
    first, second, third = sorted(set(saved))
    assert first == start
    assert third - second == pytest.approx(second - first)


def test_emd_on_a_grid_moves_no_mass_between_cells(few_faces, tmp_path):
    rep = "histogram(bins=4, grid=(2, 1))"
    bench.run(data=few_faces, rep=rep, metric="emd", protocol="disjoint(train=8)", out=tmp_path)
    arrays = read_run(tmp_path).arrays[0, 0]
    pipeline = bench.fit((few_faces[0][:48], few_faces[1][:48]), rep=rep)
    pair = pipeline.transform(few_faces[0][[arrays["queries"][0], arrays["neighbours"][0, 5]]])
    cells = pair.reshape(2, 2, 4) / pair.reshape(2, 2, 4).sum(axis=2, keepdims=True)
    expected = np.abs(np.cumsum(cells[0] - cells[1], axis=1)).sum()
    assert arrays["distances"][0, 5] == pytest.approx(expected, rel=1e-5)


def test_misalignment_moves_test_faces_only_and_follows_the_seed(few_faces):
    seen = []

    @bench.representation(images=True)
    def spy(images):
        seen.append(images.copy())
        return images

    def shown(seed):
        seen.clear()
        protocol = "closed_set(repeats=1, misalign=(5, 2))"
        bench.run(data=few_faces, rep="spy", protocol=protocol, seed=seed, cache=False)
        originals = {image.astype(float).tobytes() for image in few_faces[0]}
        images = {image.astype(float).tobytes() for batch in seen for image in batch}
        return images & originals, images - originals

    untouched, moved = shown(0)
    assert (len(untouched), len(moved)) == (36, 36)
    assert shown(0)[1] == moved
    assert not shown(1)[1] & moved


def test_duplicates_are_named_and_louder_across_train_and_test(few_faces, tmp_path):
    images, labels = few_faces[0].copy(), few_faces[1]
    images[1], images[70] = images[0], images[10]
    names = [f"{n}.png" for n in range(72)]
    bench.run(data=(images, labels), names=names, rep="raw", metric="lda", out=tmp_path)
    data = read_run(tmp_path).manifest.data
    [leak], [plain] = data.leaks, data.warnings
    assert leak.startswith("LEAK")
    assert "10.png = 70.png" in leak
    assert "0.png = 1.png" in plain


def test_no_thumbnails_stores_no_picture(few_faces, tmp_path):
    for name, thumbnails in ("with", True), ("without", False):
        bench.run(data=few_faces, metric="lda", out=tmp_path / name, thumbnails=thumbnails)
        run = read_run(tmp_path / name)
        assert ("thumbnails" in run.faces) == thumbnails
        assert ("directions" in run.arrays[0, 0]) == thumbnails
        assert ("weight_image" in run.arrays[0, 0]) == thumbnails


def test_a_new_run_keeps_the_earlier_one_unless_told_otherwise(few_faces, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for metric, overwrite in ("l1", False), ("l2", False), ("linf", False), ("cosine", True):
        bench.run(data=few_faces, metric=metric, out=tmp_path, overwrite=overwrite)
    kept = [read_run(folder).manifest.cells[0].metric for folder in tmp_path.glob("earlier/*")]
    assert sorted(kept) == ["l1", "l2"]
    assert read_run(tmp_path).manifest.cells[0].metric == "cosine"
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert not list(tmp_path.glob(".*"))


def test_a_run_describes_the_methods_that_it_used(few_faces, tmp_path):
    bench.run(data=few_faces, rep="mirror(equalize)", metric="l1", out=tmp_path, jobs=1)
    methods = read_run(tmp_path).manifest.methods
    assert list(methods) == ["equalize", "l1", "mirror"]
    assert methods["l1"].startswith("Manhattan")


@pytest.mark.parametrize(
    ("protocol", "warned"),
    [("disjoint(cross_camera=False)", ["split", "camera"]), ("disjoint", ["split"]), ("given", [])],
)
def test_a_split_or_camera_column_is_not_ignored_in_silence(few_faces, tmp_path, protocol, warned):
    columns = {"split": ["train"] * 36 + ["test"] * 36, "camera": np.arange(72) % 2}
    bench.run(data=few_faces, rep="raw", protocol=protocol, out=tmp_path, jobs=1, **columns)
    text = " ".join(read_run(tmp_path).manifest.data.warnings)
    assert [column for column in columns if column in text] == warned


def test_a_step_that_only_sometimes_learns_gets_training_faces_in_each_fold_of_pairs(
    few_faces, tmp_path
):
    eyes = np.tile([[6.0, 12.0], [16.0, 12.0]], (72, 1, 1))
    faces = replace(bench.load(few_faces, names=[f"{n}.png" for n in range(72)]), landmarks=eyes)
    rows = [f"{n}.png,{n + k}.png,{n // 12}" for n in range(0, 72, 12) for k in (1, 2, 6, 7)]
    (tmp_path / "pairs.csv").write_text("\n".join(["first,second,fold", *rows]))
    table = bench.run(data=faces, pairs=tmp_path / "pairs.csv", rep="align", jobs=1)
    assert table.status.tolist() == ["ok"], table.reason[0]
