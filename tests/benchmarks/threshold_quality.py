"""Does all that a calibration states hold on real people? Each is tried on the rest of LFW.

pytest tests/benchmarks/threshold_quality.py -s
"""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import euclidean_distances

import bench
from bench.errors import DataCaution
from bench.protocols.parts import place_within_person
from tests.benchmarks.advice_quality import Population

DRAWS = 100


@pytest.fixture(scope="module", params=["dlib", "mobilefacenet"])
def faces(request, real_data):
    with np.load(real_data / f"lfw_{request.param}.npz") as stored:
        vectors, labels = stored["embeddings"].astype(np.float32), stored["labels"]
    if request.param == "mobilefacenet":  # l2 then ranks as cosine does
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return Population(vectors, labels)


@pytest.fixture
def held(request):
    """Lists of whether a statement held in each draw; those whose name has a colon are figures."""
    yield (lists := defaultdict(list))
    for name, values in lists.items():
        print(f"\n{request.node.callspec.id}, {name} {np.mean(values):.4g}", end="")
    assert all(np.mean(values) >= 0.9 for name, values in lists.items() if ":" not in name)


def searches(faces, among, size, each, rng):
    """In a gallery of those with photos to spare: strangers' nearest distance, and for the
    enrolled their own, which is infinite if someone else is nearer."""
    place = place_within_person(faces.person, rng.permutation(len(faces.person)))
    people = rng.choice(np.flatnonzero(among & (faces.photos > each)), size, replace=False)
    known = np.isin(faces.person, people)
    gallery, asking = known & (place < each), known & (place == each)
    strangers = among[faces.person] & ~known & (place == 0)
    far, near = (
        euclidean_distances(faces.vectors[rows], faces.vectors[gallery])
        for rows in (strangers, asking)
    )
    right = faces.person[gallery][near.argmin(axis=1)] == faces.person[asking]
    return far.min(axis=1), np.where(right, near.min(axis=1), np.inf)


def test_a_default_calibration_and_its_search(faces, held):
    rng, everyone = np.random.default_rng(0), range(len(faces.photos))
    photos = [faces.vectors[faces.person == person] for person in everyone]
    own = [euclidean_distances(some)[np.triu_indices(len(some), 1)] for some in photos]
    owner, own = np.repeat(everyone, [*map(len, own)]), np.concatenate(own)
    for _ in range(DRAWS):
        turn = rng.permutation(len(photos))
        drawn, rest, group = turn[faces.person] < 1500, turn >= 1500, turn[faces.person] % 4
        data = faces.vectors[drawn], faces.person[drawn]
        found = bench.calibrate(data, metric="l2", group=group[drawn].astype(str), jobs=1)
        fmr = faces.fmr(found.threshold, rest)[0]
        fnmr = pd.Series(own > found.threshold)[rest[owner]].groupby(owner[rest[owner]]).mean()
        held["FMR bound"].append(fmr <= 0.001)
        held["FNMR interval"].append(found.fnmr_low <= fnmr.mean() <= found.fnmr_high)
        for row in found.by_group().itertuples():
            held["a group's FMR interval"].append(row.fmr_low <= fmr <= row.fmr_high)
            held["a group's FNMR interval"].append(row.fnmr_low <= fnmr.mean() <= row.fnmr_high)
        held["no random group named"].append(DataCaution not in map(type, found.cautions))
        held["forecast check passes:"].append(found.checks["fpir"].passed)
        enrolled = rest[faces.person] & (turn[faces.person] < 2400)
        strangers = np.array([rng.choice(photos[p]) for p in np.flatnonzero(turn >= 2400)])
        nearest = euclidean_distances(strangers, faces.vectors[enrolled]).min(axis=1)
        limit = found.limit.covering(900, enrolled.sum())
        named = np.mean(nearest <= limit.value) if limit else 0
        held["search names at most 1 %"].append(named <= 0.01)
        held["search has a threshold:"].append(limit is not None)
        held["strangers named:"].append(named)
        held["strangers within the pair's threshold:"].append(np.mean(nearest <= found.threshold))


@pytest.mark.parametrize("each", [1, 3])
def test_searches_with_several_photos(faces, held, each):
    rng = np.random.default_rng(1)
    for _ in range(DRAWS):
        target = {"gallery_size": 300, "fpir": 0.05, "photos_enrolled": each, "jobs": 1}
        found, rest = faces.calibrated(1000, rng, **target)
        galleries = (searches(faces, rest, 300, each, rng) for _ in range(3))
        strangers, own = map(np.concatenate, zip(*galleries, strict=True))
        alarms, misses = np.mean(strangers <= found.threshold), np.mean(own > found.threshold)
        _, low, high = found.fnir()
        held["FPIR bound"].append(alarms <= 0.05)
        held["FNIR interval"].append(low <= misses <= high)
        held["FPIR stated:"].append(found.fpir().estimate)
        held["FPIR reached:"].append(alarms)


def test_a_list_of_scores(faces, held, tmp_path):
    rng = np.random.default_rng(2)
    for _ in range(DRAWS):
        rest = rng.permutation(len(faces.photos)) >= 500
        place = place_within_person(faces.person, rng.permutation(len(faces.person)))
        rows = np.flatnonzero(~rest[faces.person] & (place == 0))
        a, b = rng.choice(rows, (2, 20_000))
        table = {"subject1": faces.person[a], "subject2": faces.person[b], "same": 1 * (a == b)}
        table["distance"] = np.linalg.norm(faces.vectors[a] - faces.vectors[b], axis=1)
        pd.DataFrame(table).to_csv(tmp_path / "scores.csv", index=False)
        found = bench.calibrate(scores=tmp_path / "scores.csv", jobs=1)
        held["FMR bound"].append(faces.fmr(found.threshold, rest)[0] <= 0.001)


def test_five_rivals_hold_at_once(faces, held):
    rng, rows = np.random.default_rng(3), np.unique(faces.person, return_index=True)[1]
    halves = (faces.vectors[rows][:, rng.permutation(128) < 64] for _ in range(5))
    rivals = [Population(vectors, np.arange(len(rows))) for vectors in halves]
    for draw in range(DRAWS):
        drawn = (
            one.calibrated(300, np.random.default_rng(draw), confidence=0.99, jobs=1)
            for one in rivals
        )
        rates = [
            one.fmr(c.threshold, rest)[0] for one, (c, rest) in zip(rivals, drawn, strict=True)
        ]
        held["every FMR bound"].append(max(rates) <= 0.001)
