import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

import bench
from bench.pipeline import linear_maps
from bench.pipeline.unpickling import Unpickler


def saved(data, tmp_path, **pipeline):
    fitted = bench.fit(data, threshold=1.5, **pipeline)
    fitted.save(tmp_path / "saved.npz")
    with np.load(tmp_path / "saved.npz", allow_pickle=False) as file:
        return fitted, dict(file)


@pytest.mark.parametrize(
    ("rep", "metric", "pickled"),
    [
        ("raw", "l2", False),
        ("lbp | sqrt", "cosine | query_expansion", False),
        ("pca(dim=9, whiten=True)", "l1", False),
        ("equalize | pca(dim=20)", "lda", False),
        ("raw", "wccn", False),
        ("lbp(grid=(2, 1))", "lmnn_chi2", False),
        ("raw", StandardScaler(), False),
        ("pca(dim=20) | l2norm", "wccn", True),
        ("fuse(raw, histogram)", "l2", True),
    ],
)
def test_a_loaded_pipeline_searches_alike_and_holds_no_face(
    few_faces, tmp_path, rep, metric, pickled
):
    fitted, stored = saved(few_faces, tmp_path, rep=rep, metric=metric)
    assert ("pickle" in stored) == pickled
    loaded = bench.fit(few_faces, pipeline=tmp_path / "saved.npz", allow_pickle=pickled)
    assert (loaded.metric, loaded.threshold) == (fitted.metric, 1.5)
    query = few_faces[0][3, :, ::-1]
    ours, theirs = fitted.search(query), loaded.search(query)
    assert ours.row.tolist() == theirs.row.tolist()
    np.testing.assert_allclose(ours.distance, theirs.distance, rtol=1e-4)
    content = (tmp_path / "saved.npz").read_bytes()
    for face in (*few_faces[0].reshape(72, -1), *fitted.transform(few_faces[0])):
        forms = {face.tobytes(), *(face.astype(kind).tobytes() for kind in ("f4", "f8"))}
        assert not any(form in content for form in forms)


@pytest.mark.parametrize("metric", ["wccn", "lda", "lmnn", "kissme", "mahalanobis", "lfda"])
def test_a_linear_map_needs_only_numpy(embeddings, tmp_path, metric):
    fitted, stored = saved(embeddings([4] * 20), tmp_path, metric=metric)
    new = embeddings([1] * 5, seed=1)[0]
    np.testing.assert_allclose(new @ stored["matrix"] + stored["offset"], fitted.transform(new))
    assert (stored["features"], stored["threshold"]) == ("raw", 1.5)
    assert stored["distance"] == ("cosine" if metric == "wccn" else "l2")


@pytest.mark.parametrize("metric", ["wccn", StandardScaler()])
def test_long_features_need_no_square_matrix(embeddings, tmp_path, metric, monkeypatch):
    monkeypatch.setattr(linear_maps, "_SMALL_MATRIX_SIDE", 100)
    fitted, stored = saved(embeddings([4] * 30, size=300), tmp_path, metric=metric)
    new = embeddings([1] * 5, seed=1, size=300)[0]
    mapped = new * stored["scale"] + new @ stored["matrix"] @ stored["axes"] + stored["offset"]
    np.testing.assert_allclose(mapped, fitted.transform(new), atol=1e-9)
    assert len(stored["axes"]) <= 90


@pytest.mark.parametrize(
    "rep", ["kernel_pca", "sqrt | kernel_pca", "cluster_distances(clusters=60)"]
)
def test_a_pipeline_that_keeps_its_training_faces_is_not_saved(few_faces, tmp_path, rep):
    with pytest.raises(bench.InputError, match="keeping some of its training faces"):
        bench.fit(few_faces, rep=rep).save(tmp_path / "saved.npz")
    assert list(tmp_path.iterdir()) == []


def test_nothing_is_unpickled_unasked(few_faces, tmp_path, monkeypatch):
    saved(few_faces, tmp_path, rep="pca | l2norm")
    monkeypatch.setattr(Unpickler, "load", lambda _: pytest.fail("unpickled"))
    with pytest.raises(bench.InputError, match="holds a pickle"):
        bench.load_pipeline(tmp_path / "saved.npz")


def test_wrong_files_and_wrong_faces_are_refused(few_faces, few_faces_file, embeddings, tmp_path):
    fitted, stored = saved(few_faces, tmp_path)
    with pytest.raises(bench.InputError, match="exists already"):
        fitted.save(few_faces_file)
    with pytest.raises(bench.InputError, match=r"shape \(28, 23\)"):
        bench.fit(embeddings([2, 2]), pipeline=tmp_path / "saved.npz")
    np.savez(tmp_path / "newer.npz", **stored | {"facebench_pipeline": 3})
    (tmp_path / "cut.npz").write_bytes((tmp_path / "saved.npz").read_bytes()[:500])
    messages = {"newer": "upgrade", "cut": "damaged", "few": "not a pipeline", "absent": "Cannot"}
    for name, message in messages.items():
        with pytest.raises(bench.InputError, match=message):
            bench.load_pipeline(tmp_path / f"{name}.npz")
