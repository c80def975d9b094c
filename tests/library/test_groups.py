"""Groups from vectors: what is known is heeded, and answers settle the threshold and the model."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

import bench
from bench.errors import InputError
from tests.library import quality
from tests.library.quality import answered, bcubed_f

FAMILY = [40, 30, 20, 12, 8, *[3] * 10, *[1] * 30]


def asking(*triples):
    return pd.DataFrame(triples, columns=["row", "other_row", "same"])


@pytest.mark.parametrize("photos", [FAMILY, [60] * 4, [2] * 80], ids=["mixed", "few", "pairs"])
def test_no_labels_are_needed(people, photos):
    vectors, labels = people(photos, noise=0.45)
    found = bench.cluster(vectors)
    assert bcubed_f(found.clusters["cluster"], labels) > 0.97
    assert list(found.clusters)[:4] == ["row", "name", "cluster", "person"]
    assert "is an estimate" in found.findings[0]
    assert (found.interval, found.more_would_help) == (None, True)


@pytest.mark.parametrize(
    "given", [{"threshold": 0.4}, {"metric": "cosine | linkage(threshold=0.4)"}]
)
def test_a_given_threshold_makes_scipys_groups(people, given):
    vectors, _ = people(FAMILY, noise=0.8)
    found = bench.cluster(vectors, **given)
    theirs = fcluster(linkage(vectors.astype(float), "average", "cosine"), 0.4, "distance")
    assert bcubed_f(found.clusters["cluster"], theirs) == 1
    assert found.findings == ["The threshold, 0.4, is the one given."]


@pytest.mark.parametrize("seed", range(12))
def test_nothing_that_is_known_is_contradicted(people, seed, tmp_path):
    """The truth here has nothing to do with the distances, so that every rule is put to work."""
    vectors, _ = people(FAMILY, noise=0.9, seed=seed)
    rng, count = np.random.default_rng(seed), len(vectors)
    truth = rng.integers(12, size=count)
    labels = np.where(rng.random(count) < 0.15, truth.astype(str), "")
    photos = np.arange(count)
    for one, other in rng.permutation(count)[:60].reshape(-1, 2):
        photos[other] = one if truth[one] != truth[other] else other
    pairs = rng.permutation(count)[:80].reshape(-1, 2)
    answers = asking(*((a, b, int(truth[a] == truth[b])) for a, b in pairs))
    table = pd.DataFrame(vectors).add_prefix("e").assign(person=labels, photo_id=photos + 1000)
    table.to_csv(file := tmp_path / "faces.csv", index=False)
    found = bench.cluster(file, answers=answers, threshold=[None, 0.2, 1.5][seed % 3]).clusters

    groups, known = found["cluster"].to_numpy(int), labels != ""
    assert ((groups[pairs[:, 0]] == groups[pairs[:, 1]]) == answers["same"]).all()
    assert bcubed_f(groups[known], labels[known]) == 1
    assert (found["person"][known] == labels[known]).all()
    assert found.groupby("cluster")["person"].nunique().max() == 1
    assert not pd.DataFrame([groups, photos]).T.duplicated().any()


def test_one_label_names_its_group(people):
    vectors, truth = people(FAMILY, noise=0.45)
    labels = np.full(len(truth), "unknown")
    labels[np.argmax(truth == "p0")] = "Ann"
    found = bench.cluster((vectors, labels)).clusters
    assert ((found["person"] == "Ann") == (truth == "p0")).all()
    assert set(found["person"]) == {"Ann", ""}


def test_answers_that_cannot_all_be_true_are_refused(people):
    with pytest.raises(InputError, match="both one person and two"):
        bench.cluster(people(FAMILY)[0], answers=asking((0, 1, 1), (1, 2, 1), (0, 2, 0)))


def test_answers_overrule_a_wrong_estimate():
    """Each person has two looks, which the distances alone take for two people."""
    rng = np.random.default_rng(0)
    look = np.arange(160).repeat(6)
    vectors = rng.normal(size=(80, 64))[look // 2] + rng.normal(size=(160, 64))[look]
    vectors, labels = vectors + 0.3 * rng.normal(size=vectors.shape), look // 2
    found, scores = bench.cluster(vectors), []
    for _ in range(3):
        scores.append(bcubed_f(found.clusters["cluster"], labels))
        found = bench.cluster(vectors, answers=[found.answers, answered(found, labels, 40)])
    assert scores[0] < 0.8
    assert scores[2] > 0.95
    assert len(found.answers) == 120
    assert found.interval[0] < found.threshold < found.interval[1]


def test_the_better_model_is_named_only_once_answers_show_it(people):
    vectors, labels = people([6] * 150, noise=0.7)
    worse = vectors + 0.7 * np.random.default_rng(1).normal(size=vectors.shape)
    models = {"worse": worse, "good": vectors}
    first = bench.cluster(embeddings=models)
    assert first.better is None
    assert "do not show which" in first.findings[0]
    second = bench.cluster(embeddings=models, answers=answered(first, labels, 60))
    assert (second.better, second.model) == ("good", "good")


@pytest.mark.parametrize("vectors", [np.ones((5, 8)), np.eye(2, 8), np.eye(3, 8)])
def test_tiny_and_even_libraries_are_grouped(vectors):
    assert bench.cluster(vectors).clusters["cluster"].notna().all()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"metric": "cosine | dbscan"}, "groups by linkage"),
        ({"metric": "lda"}, "learns from labels"),
        ({"metric": "cosine | linkage(threshold=0.3)", "threshold": 0.2}, "states the threshold"),
        ({"metric": "cosine | linkage(threshold=tune(0.3, 0.4))"}, "one threshold or none"),
        ({"answers": asking((0, 0, 1))}, "about one face"),
        ({"answers": asking((0, 1, 1), (1, 0, 0))}, "contradicts an earlier line"),
        ({"answers": asking((900, 901, 1))}, "None of its faces"),
        ({"answers": asking((0, 1, "perhaps"))}, "perhaps"),
        ({"answers": pd.DataFrame({"a": [1]})}, "needs the columns"),
    ],
)
def test_what_cannot_apply_is_refused(people, given, message):
    with pytest.raises(InputError, match=message):
        bench.cluster(people(FAMILY)[0], **given)


@pytest.mark.slow
@pytest.mark.parametrize("file", ["lfw_mobilefacenet.npz", "lfw_dlib.npz"])
def test_real_people_are_grouped_nearly_as_well_as_at_the_best_threshold(real_data, file):
    vectors, labels = (np.load(real_data / file)[name] for name in ("embeddings", "labels"))
    for rows in (quality.drawn(labels, seed) for seed in range(5)):
        _, unaided, after_answers = quality.losses(vectors[rows], labels[rows], "cosine")
        assert unaided < 0.04
        assert after_answers < 0.01
