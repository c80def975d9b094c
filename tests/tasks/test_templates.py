import numpy as np
import pytest
from scipy.spatial.distance import cdist

import bench
from bench.errors import InputError
from bench.protocols.divisions import open_set
from tests.tasks.stored import read_run

_rng = np.random.default_rng(0)
ROW = np.arange(20 * 12)
PERSON, TEMPLATE = ROW // 12, ROW // 4
MEDIA, QUALITY = (ROW % 4 > 0).astype(int), _rng.uniform(0.1, 1, len(ROW))
X = _rng.normal(size=(20, 6))[PERSON] + _rng.normal(size=(len(ROW), 6))
COLUMNS = {"template": TEMPLATE, "media": MEDIA, "quality": QUALITY}


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


WEIGHTED = (X * QUALITY[:, None]).reshape(-1, 4, 6)
POOLED = unit(WEIGHTED[:, 0] + WEIGHTED[:, 1:].mean(axis=1))


def run(tmp_path, protocol, data=(X, PERSON), **columns):
    table = bench.run(data=data, metric="l2", protocol=protocol, out=tmp_path, jobs=1, **columns)
    stored = read_run(tmp_path)
    return table.iloc[0], stored.outcomes(0)[0], stored.manifest.protocols[0].description


@pytest.mark.parametrize(
    ("protocol", "measure"), [("leave_one_out", "map"), ("verification", "auc")]
)
def test_templates_score_as_their_pooled_vectors_do(tmp_path, protocol, measure):
    found, _, description = run(tmp_path, protocol, **COLUMNS)
    expected, *_ = run(tmp_path, protocol, (POOLED, PERSON[::4]))
    assert found[measure] == pytest.approx(expected[measure])
    assert found.queries == expected.queries
    assert f"into {found.queries} templates; each medium counts once" in description


@pytest.mark.parametrize("of_templates", [True, False])
def test_a_list_pools_just_when_it_names_templates(tmp_path, of_templates):
    first = np.arange(57)
    second, file = first + 1 + first % 2, tmp_path / "list.txt"
    people, vectors = (PERSON[::4], POOLED) if of_templates else (PERSON, X)
    form = "{} {} {:d}\n" if of_templates else "{}.jpg {}.jpg {:d}\n"
    file.write_text("".join(map(form.format, first, second, people[first] == people[second])))
    names = [f"{row}.jpg" for row in ROW] if not of_templates else None
    _, outcome, description = run(tmp_path, f"pairs(file={str(file)!r})", names=names, **COLUMNS)
    expected = np.linalg.norm(vectors[first] - vectors[second], axis=1)
    assert outcome.distance == pytest.approx(expected)
    assert ("not pooled" in description) != of_templates


def test_people_are_enrolled_by_the_mean_of_their_photos(tmp_path):
    [split] = open_set(bench.load((X, PERSON)), train=0)
    means = [X[split.gallery][PERSON[split.gallery] == p].mean(0) for p in {*PERSON[split.gallery]}]
    _, outcome, description = run(tmp_path, "open_set(train=0, enrol_mean=True)")
    nearest = cdist(unit(X[split.query]), unit(np.array(means))).min(axis=1)
    assert outcome.distances[:, 0] == pytest.approx(nearest, abs=1e-6)
    assert "60 photos into 10 means" in description


def test_a_query_is_never_part_of_the_mean_that_it_is_compared_with(tmp_path):
    with pytest.raises(InputError, match="queries that are not in the gallery"):
        run(tmp_path, "disjoint(enrol_mean=True)")
