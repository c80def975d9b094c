"""Do thresholds, forecasts and audits hold? Each is drawn on some people and tried on the rest.

pytest tests/benchmarks/advice_quality.py -s
"""

import numpy as np
import pytest
from scipy.stats import hypergeom

import bench

DRAWS = 200
PEOPLE = 5749


@pytest.fixture
def target():
    """Prints each figure, and fails the test at its end if any is out of bounds."""
    missed = []

    def note(what, value, at_least=-np.inf, at_most=np.inf, unit="×", detail=""):
        print(f"{what}: {value:.3g}{unit} {detail}")
        missed.extend([] if at_least <= value <= at_most else [what])

    yield note
    assert not missed


class Population:
    """Faces, and by brute force every pair of two people's photos that is fairly close."""

    def __init__(self, vectors, labels):
        self.vectors = vectors.astype(np.float32)
        _, self.person, self.photos = np.unique(labels, return_inverse=True, return_counts=True)
        self.reach = np.quantile(self._from(0, 500), 0.02)
        found = []
        for start in range(0, len(labels), 1000):
            block, person = self._from(start, 1000), self.person[start : start + 1000]
            a, b = np.nonzero((block < self.reach) & (person[:, None] < self.person))
            found.append((block[a, b], person[a], self.person[b]))
        distances, first, second = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(distances)
        self.distances, self.pairs = distances[order], np.array([first, second])[:, order]

    def _from(self, start, count):
        rows, squares = slice(start, start + count), np.square(self.vectors).sum(axis=1)
        products = self.vectors[rows] @ self.vectors.T
        return np.sqrt(np.maximum(squares[rows, None] + squares - 2 * products, 0))

    def calibrated(self, people, rng, **target):
        """A calibration on some people, and who is left."""
        rest = rng.permutation(len(self.photos)) >= people
        drawn = ~rest[self.person]
        return bench.calibrate(
            (self.vectors[drawn], self.person[drawn]), metric="l2", **target
        ), rest

    def matches(self, threshold, among):
        assert threshold < self.reach
        pairs = self.pairs[:, : np.searchsorted(self.distances, threshold, "right")]
        return pairs[:, among[pairs].all(axis=0)]

    def fmr(self, threshold, among):
        """As a mean over pairs of people, and over pairs of photos."""
        matches, photos = self.matches(threshold, among), self.photos[among]
        by_person = np.sum(1 / self.photos[matches].prod(axis=0)) / (len(photos) ** 2 - len(photos))
        return 2 * by_person, 2 * matches.shape[1] / (photos.sum() ** 2 - np.sum(photos**2))

    def fpir(self, threshold, among, size):
        """With one photo each: every person in turn is a stranger to ``size`` of the others."""
        matched = np.bincount(self.matches(threshold, among).ravel(), minlength=len(among))[among]
        counts, people = np.unique(matched, return_counts=True)
        return 1 - np.average(hypergeom.pmf(0, len(matched) - 1, counts, size), weights=people)


@pytest.fixture(scope="module")
def lfw(real_data):
    with np.load(real_data / "lfw_dlib.npz") as stored:
        return stored["embeddings"], stored["labels"]


def population(name, request):
    if name.startswith("LFW"):
        vectors, labels = request.getfixturevalue("lfw")
        rows = np.unique(labels, return_index=True)[1] if "one" in name else slice(None)
        return Population(vectors[rows], labels[rows])
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(PEOPLE, 32))
    if name == "hubs":
        vectors *= np.exp(0.15 * rng.normal(size=(PEOPLE, 1)))
    if name == "a tight minority":
        vectors = np.where(rng.random((PEOPLE, 1)) < 0.05, 0.7 * vectors + 1, vectors)
    return Population(vectors, np.arange(PEOPLE))


ONE_PHOTO = ["LFW, one photo each", "hubs", "a tight minority"]


@pytest.mark.parametrize("name", [*ONE_PHOTO, "LFW, all photos"])
def test_the_threshold_holds(name, request, target):
    faces, rng = population(name, request), np.random.default_rng(1)
    for people in (100, 300, 1000):
        draws = (faces.calibrated(people, rng, fmr=0.001) for _ in range(DRAWS))
        reached = np.array([faces.fmr(found.threshold, rest) for found, rest in draws]) / 0.001
        held, median = np.mean(reached <= 1, axis=0).min(), np.median(reached, axis=0).min()
        what = f"Threshold for FMR 0.001 from {people:,} people ({name})"
        target(
            f"{what}: share that hold",
            held,
            at_least=0.9,
            unit="",
            detail=f"median rate {median:.2f}",
        )
        if people >= 300:
            target(f"{what}: median rate over the target", median, at_least=0.2)


@pytest.mark.parametrize("name", ONE_PHOTO)
def test_the_forecast_holds(name, request, target):
    faces, rng = population(name, request), np.random.default_rng(2)
    # Elsewhere, thresholds with about as many false alarms as these have on LFW.
    candidates, everyone = faces.distances[20:40_000:20], np.ones(PEOPLE, bool)
    rates = [faces.fpir(threshold, everyone, 5000) for threshold in candidates[::20]]
    others = np.interp([0.06, 0.2], rates, candidates[::20]).round(2)
    thresholds = (0.45, 0.5) if name.startswith("LFW") else others
    rows, reached = [], []
    for _ in range(DRAWS):
        found, rest = faces.calibrated(500, rng, gallery_size=5000, fpir=0.1)
        rows.append([(*found.fpir(t, 5000), faces.fpir(t, rest, 5000)) for t in thresholds])
        reached.append(faces.fpir(found.threshold, rest, 5000))
    for threshold, (estimate, low, high, truth) in zip(
        thresholds, np.transpose(rows, (1, 2, 0)), strict=True
    ):
        what = f"FPIR in 5,000 from 500 people, at {threshold} ({name})"
        error = np.exp(np.median(np.abs(np.log(estimate / truth))))
        medians = "{:.3f} ({:.3f} to {:.3f}); true {:.3f}"
        detail = medians.format(*np.median([estimate, low, high, truth], axis=1))
        target(f"{what}: median error, as a factor", error, at_most=1.5, detail=detail)
        covered = np.mean((low <= truth) & (truth <= high))
        target(f"{what}: share of bands that cover", covered, at_least=0.85, unit="")
    held, detail = np.mean(np.array(reached) <= 0.1), f"median rate {np.median(reached):.3f}"
    what = f"Threshold for FPIR 0.1 in 5,000 from 500 people ({name}): share that hold"
    target(what, held, at_least=0.9, unit="", detail=detail)


def test_the_audit_finds_planted_errors(lfw, target):
    vectors, labels = lfw
    people, photos = np.unique(labels, return_counts=True)
    people, rng, found = people[photos >= 5], np.random.default_rng(3), []
    for _ in range(5):
        wrong = labels.copy()
        planted = rng.choice(np.flatnonzero(np.isin(labels, people)), 100, replace=False)
        wrong[planted] = [rng.choice(people[people != labels[row]]) for row in planted]
        suspects = bench.audit((vectors, wrong), metric="l2").suspects
        found.append(int(suspects.row[:100].isin(planted).sum()))
    what = "Of 100 wrong labels planted in LFW, those in the audit's first 100 rows"
    target(what, float(np.median(found)), at_least=95, unit="", detail=f"five plantings: {found}")
