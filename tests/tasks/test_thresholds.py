import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score, roc_curve

from bench.metrics.fixed.vectors import L1
from bench.metrics.space import Space
from bench.protocols.divisions import open_set
from tests.statistics.simulation import World, sorted_ranking
from tests.tasks.stored import main_score, pair_arrays, query_scores


def reported(task, arrays, person):
    scores = query_scores(task, arrays, person)
    return dict(zip(scores.names, scores.means(), strict=True)) | scores.thresholds


@pytest.mark.parametrize("coarse", [False, True], ids=["distinct", "tied"])
@pytest.mark.parametrize("cameras", [False, True], ids=["all pairs", "across cameras"])
def test_verification_agrees_with_scikit_learn(coarse, cameras):
    rng = np.random.default_rng(0)
    faces = World(photos=None).draw(rng)
    X, person = np.round(faces.samples) if coarse else faces.samples, faces.person
    rows, camera = np.arange(len(X)), rng.integers(3, size=len(X))
    if cameras:
        query, gallery = rows[::2], rows[1::2]
        space = Space(L1(), X[query], X[gallery], query, gallery)
        options = {"query_cameras": camera[query], "gallery_cameras": camera[gallery]}
        same = person[query, None] == person[gallery]
        counted = ~(same & (camera[query, None] == camera[gallery]))
    else:
        query = gallery = rows
        space, options = Space(L1(), X, X, rows, rows), {}
        same, counted = person[:, None] == person, rows[:, None] < rows
    distances, same = cdist(X[query], X[gallery], "cityblock")[counted], same[counted]
    far, tar, _ = roc_curve(same, -distances, drop_intermediate=False)

    arrays = pair_arrays(space, person[query], person[gallery], **options) | {"queries": query}
    found = reported("verification", arrays, person)
    assert found["eer"] == pytest.approx(np.interp(1, far + tar, far))
    assert coarse or found["eer"] == pytest.approx(np.maximum(far, 1 - tar).min())
    assert found["auc"] == pytest.approx(roc_auc_score(same, -distances))
    assert main_score("verification", arrays, person) == pytest.approx(1 - found["eer"])
    assert found["tar_at_0.01"] == pytest.approx(tar[far <= 0.01].max())
    accepted = distances <= found["threshold_at_0.01"] + 1e-9
    assert accepted[same].mean() == pytest.approx(found["tar_at_0.01"])
    assert accepted[~same].mean() <= 0.01
    assert np.isnan([found["tar_at_0.0001"], found["threshold_at_0.0001"]]).all()

    scores = query_scores("verification", arrays, person)
    everybody = scores.among(np.ones(len(query), bool))
    assert everybody.means()[1:3] == pytest.approx([found["auc"], found["tar_at_0.01"]])


def test_equal_distances_verify_nobody():
    X, rows = np.zeros((60, 2)), np.arange(60)
    arrays = pair_arrays(Space(L1(), X, X, rows, rows), rows // 5, rows // 5) | {"queries": rows}
    found = reported("verification", arrays, rows // 5)
    assert (found["eer"], found["auc"], found["tar_at_0.01"]) == (0.5, 0.5, 0)


def test_open_set_agrees_with_brute_force():
    faces = World(people=30, noise=0.9).draw(np.random.default_rng(0))
    (split,) = open_set(faces, train=0)
    person = faces.person
    distances = cdist(faces.samples[split.query], faces.samples[split.gallery])
    nearest = distances.min(axis=1)
    named = person[split.gallery][distances.argmin(axis=1)] == person[split.query]
    enrolled = np.isin(person[split.query], person[split.gallery])

    found = reported("open_set", sorted_ranking(faces.samples, person, split), person)
    allowed = [t for t in nearest if np.mean(nearest[~enrolled] <= t) <= 0.1]
    assert found["dir_at_0.1"] == pytest.approx(
        np.mean((named & (nearest <= max(allowed)))[enrolled])
    )
    # Each of the 150 strangers' probes counts once, however many gallery faces are close to it.
    assert np.sum(nearest[~enrolled] <= found["threshold_at_0.1"]) == 15
    rivals = named | ~enrolled
    area = roc_auc_score(named[rivals], -nearest[rivals]) * named[enrolled].mean()
    assert found["open_auc"] == pytest.approx(area)
    assert np.isnan([found["dir_at_0.01"], found["threshold_at_0.01"]]).all()
