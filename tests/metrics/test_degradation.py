"""Degraded queries as a protocol option, and the metrics that expect them."""

from typing import get_args

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import bench
import ilmnn
from bench.errors import InputError
from bench.protocols.divisions import disjoint
from bench.protocols.parts import Degradation
from ilmnn._image_degradation import KINDS


def run(data, metric, protocol, **options):
    return bench.run(data=data, rep="raw", metric=metric, protocol=protocol, jobs=1, **options)


def test_the_protocol_offers_every_kind():
    assert get_args(Degradation) == tuple(KINDS)


@pytest.mark.parametrize("kind", ["blur", "mask"])
def test_only_the_queries_are_degraded(few_faces, kind):
    images, labels = few_faces
    spoilt = ilmnn.ImageDegradation(images.shape[1:], kind).warp(images, [1])
    distances = cdist(spoilt.reshape(72, -1), images.reshape(72, -1)) + 1e9 * np.eye(72)
    table = run(few_faces, "l2", f"leave_one_out(degrade='{kind}', strength=[0, 1])")
    clean, degraded = table.sort_values("protocol").rank1
    assert degraded == pytest.approx(np.mean(labels[distances.argmin(axis=1)] == labels))
    assert degraded < clean == run(few_faces, "l2", "leave_one_out").rank1.item()


def test_each_degradation_is_a_split_of_its_own(few_faces):
    faces = bench.load(few_faces)
    options = [("blur", 0.5), ("blur", 1), ("mask", 1), ("mask", 0), (None, None)]
    prints = [disjoint(faces, degrade=d, strength=s)[0].fingerprint for d, s in options]
    assert len(set(prints)) == 4
    assert prints[-1] == prints[-2]


def test_what_cannot_be_degraded_is_named(few_faces):
    with pytest.raises(InputError, match="degrade and strength together"):
        run(few_faces, "l2", "disjoint(degrade='blur')")
    vectors = np.random.default_rng(0).normal(size=(72, 5)), few_faces[1]
    with pytest.raises(InputError, match="degrade needs images"):
        run(vectors, "l2", "disjoint(degrade='blur', strength=1)")
    table = run(few_faces, ["l2", "l2 | smoothing"], "disjoint(degrade='blur', strength=1)")
    assert "clean photos of the degraded queries" in table.reason.iloc[1]


def test_metrics_that_expect_a_degradation_win_some_of_it_back(few_faces):
    metrics = [
        "degradation_matcher(degrade='lighting', dim=60)",
        "trajectory(degrade='lighting')",
        "ilmnn(degrade='lighting') | trajectory(degrade='lighting')",
    ]
    protocol = "disjoint(train=6, degrade='lighting', strength=1)"
    scores = run(few_faces, ["l2", *metrics], protocol).set_index("metric")["map"]
    assert (scores.drop("l2") > scores["l2"] + 0.1).all(), scores


@pytest.fixture
def embeddings(tmp_path):
    """Thirty people train. The others enrol one clean photo, and ask with three faded ones."""
    rng = np.random.default_rng(0)
    y = np.arange(200) // 4
    clean = rng.normal(size=(50, 8))[y] + 0.4 * rng.normal(size=(200, 8))
    faded = 0.4 * clean + 1 + 0.2 * rng.normal(size=(200, 8))
    split = np.where(y < 30, "train", np.where(np.arange(200) % 4, "query", "gallery"))
    X = np.where(split[:, None] == "query", faded, clean)
    np.savez(tmp_path / "data.npz", embeddings=X, labels=y, split=split)
    return clean, faded, y, split


def test_copies_from_a_file_are_taken_for_the_training_faces_alone(embeddings, tmp_path):
    clean, faded, y, split = embeddings
    train, query, gallery = (split == part for part in ("train", "query", "gallery"))
    matcher = ilmnn.DegradationMatcher().fit([clean[train], faded[train]], y[train])
    nearest = matcher.distances(faded[query], clean[gallery]).argmin(axis=1)
    file = tmp_path / "copies.npz"
    np.savez(file, clean=clean[::-1], faded=np.where(train[:, None], faded, 1e3)[::-1], labels=y)
    metric = f"degradation_matcher(copies='{file.as_posix()}')"
    assert run(tmp_path / "data.npz", metric, "given").rank1.item() == pytest.approx(
        np.mean(y[gallery][nearest] == y[query])
    )
    np.savez(file, clean=clean[1:], faded=faded[1:])
    table = run(tmp_path / "data.npz", [metric, "l2"], "given")
    assert table.reason.str.contains("lacks some training faces").any()
