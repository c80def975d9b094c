"""What representations start from: given embeddings, and features that all splits share."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import bench
from bench.representations.chain import Chain
from bench.representations.lbp import Lbp
from bench.running.cache import Cache, cache_folder
from bench.running.memory_maps import by_name, with_arrays
from bench.spec import parse


@pytest.fixture
def faces(few_faces):
    faces, rng = bench.load(few_faces), np.random.default_rng(0)
    nets = {n: rng.normal(size=(12, 9))[faces.person] + rng.normal(size=(72, 9)) for n in "ab"}
    return replace(faces, embeddings=nets)


def assert_same(first, second):
    assert first.status == second.status == "ok", (first.reason, second.reason)
    np.testing.assert_array_equal(first.outcome.arrays()["ranks"], second.outcome.arrays()["ranks"])


@pytest.mark.parametrize("protocol", ["disjoint", "kfold(folds=3)"])
@pytest.mark.parametrize("steps", ["", " | l2norm | pca(dim=tune(2, 4))"])
def test_embeddings_score_as_they_do_alone(faces, outcomes, steps, protocol):
    for name, vectors in faces.embeddings.items():
        [alone] = outcomes(bench.load((vectors, faces.labels)), [(f"raw{steps}", "wccn")], protocol)
        assert_same(*outcomes(faces, [(name + steps, "wccn")], protocol), alone)


@pytest.mark.parametrize("protocol", ["disjoint", "leave_one_out"])
def test_embeddings_fuse_with_each_other_and_with_images(faces, outcomes, protocol):
    lbp = np.sqrt(Lbp().fit(faces.samples).transform(faces.samples))
    parts = [*faces.embeddings.values(), lbp]
    joined = np.hstack([part / np.linalg.norm(part, axis=1, keepdims=True) for part in parts])
    [expected] = outcomes(bench.load((joined, faces.labels)), [("raw", "l2")], protocol)
    cell = ("fuse(a, b, lbp | sqrt, scale='length')", "l2")
    assert_same(*outcomes(faces, [cell], protocol), expected)


def test_embeddings_reach_a_worker_and_changed_ones_are_recomputed(faces, outcomes):
    bench.representation("same")(lambda X: X)
    swapped = replace(faces, embeddings={"a": faces.embeddings["b"], "b": faces.embeddings["a"]})
    assert_same(*outcomes(faces, [("a | same", "l2")]), *outcomes(faces, [("a", "l2")]))
    assert_same(*outcomes(swapped, [("a | same", "l2")]), *outcomes(faces, [("b", "l2")]))


@pytest.mark.parametrize(
    ("cell", "protocol"),
    [
        (("a | lbp", "l2"), "disjoint"),
        (("fuse(a, raw)", "trajectory"), "disjoint"),
        (("a", "l2"), "disjoint(misalign=(2, 1))"),
    ],
)
def test_what_needs_the_images_behind_embeddings_is_skipped(faces, outcomes, cell, protocol):
    [result] = outcomes(faces, [cell], protocol)
    assert result.status == "skipped"
    assert "images" in result.reason


def test_embeddings_are_not_copied_to_the_cache_or_to_workers(faces, outcomes, tmp_path):
    np.save(tmp_path / "a.npy", np.tile(faces.embeddings["a"], 200))
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r")
    faces = replace(faces, samples=mapped, embeddings={"a": mapped})
    assert len(pickle.dumps(with_arrays(faces, by_name))) < mapped.nbytes / 100
    assert outcomes(faces, [("a", "l2")])[0].status == "ok"
    assert Cache(cache_folder()).usage()["features"] == (0, 0)


@pytest.mark.usefixtures("no_workers")
def test_a_fixed_step_sees_each_face_once_whatever_the_folds(few_faces, monkeypatch):
    seen, transform = [], Lbp.transform

    def counting(self, X):
        seen.append(np.count_nonzero(X.any(axis=(1, 2))))
        return transform(self, X)

    monkeypatch.setattr(Lbp, "transform", counting)
    reps = ["lbp | sqrt | pca", "fuse(lbp | sqrt, raw)"]
    table = bench.run(data=few_faces, rep=reps, protocol="kfold(folds=3)", jobs=1)
    assert set(table.status) == {"ok"}
    assert sum(seen) == 72


@pytest.mark.parametrize("rep", ["mirror(hog | sqrt) | pca", "mirror(raw) | histogram"])
def test_shared_features_equal_those_computed_for_the_split(few_faces, rep):
    faces = bench.load(few_faces)
    chain = Chain(parse(rep, "representation"), 0).fit(faces.samples, faces.person)
    pipeline = bench.fit(faces, rep=rep, metric="l2")
    expected = chain.transform(faces.samples)
    np.testing.assert_allclose(pipeline.transform(faces.samples), expected, atol=1e-5)
    assert pipeline.search(faces.samples[5], top=1).distance[0] < 1e-4
