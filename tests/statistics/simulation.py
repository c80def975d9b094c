"""Simulated people, really ranked, to see whether intervals cover and tests keep their level.

`python -m tests.statistics.simulation` prints the tables in docs/reference/measures.md.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from bench.data.faces import Faces
from bench.metrics.fixed.vectors import L2
from bench.metrics.space import Space
from bench.protocols.divisions import (
    closed_set,
    holdout,
    kfold,
    leave_one_out,
    open_set,
    random_disjoint,
    verification,
)
from bench.statistics.estimates import ALPHA, estimate
from bench.statistics.paired import Rivals, best_set, difference
from bench.tasks.task import task_named
from tests.tasks.stored import pair_arrays, query_scores


@dataclass(frozen=True)
class World:
    """People are Gaussian clouds. ``variety`` is how much their sizes differ (log scale)."""

    people: int = 20
    photos: int | None = 10  # None: from 2 up, with a long tail
    noise: float = 0.8
    variety: float = 0.2
    dim: int = 16
    protocol: object = leave_one_out
    fixed_people: bool = False

    def draw(self, rng):
        photos = self.photos or np.ceil(rng.lognormal(1.5, 1, self.people)).astype(int) + 1
        person = np.repeat(np.arange(self.people), photos)
        source = np.random.default_rng(0) if self.fixed_people else rng
        centres = source.normal(size=(self.people, self.dim))
        spread = self.noise * source.lognormal(0, self.variety, (self.people, 1))
        samples = centres[person] + spread[person] * rng.normal(size=(len(person), self.dim))
        return Faces(samples, person.astype(str))

    def method(self, faces, rng):
        """Features that see each person and photo a little askew; all draws are equally good."""
        askew = rng.normal(size=faces.samples.shape) * self.noise
        if not self.fixed_people:
            askew += rng.normal(size=(self.people, self.dim))[faces.person]
        return faces.samples + 0.3 * askew


def sorted_ranking(features, person, split):
    """The arrays of a retrieval trial, by sorting every distance."""
    distances = cdist(features[split.query], features[split.gallery])
    distances[split.query[:, None] == split.gallery] = np.inf
    order = np.argsort(distances, axis=1)
    neighbours = split.gallery[order]
    match = (person[neighbours] == person[split.query, None]) & (neighbours != split.query[:, None])
    return {
        "queries": split.query,
        "ranks": np.nonzero(match)[1] + 1,
        "offsets": np.append(0, np.cumsum(match.sum(axis=1))),
        "neighbours": neighbours[:, :10],
        "distances": np.take_along_axis(distances, order[:, :10], axis=1),
    }


def scored(features, faces, splits):
    person, trials = faces.person, []
    for split in splits:
        if split.task == "verification":
            rows = features[split.query]
            space = Space(L2(), rows, rows, split.query, split.gallery)
            arrays = pair_arrays(space, person[split.query], person[split.gallery])
            arrays["queries"] = split.query
        else:
            arrays = sorted_ranking(features, person, split)
        trials.append(query_scores(split.task, arrays, person))
    return estimate(trials, range(len(splits)), person)


def simulate(world, draws, methods=2, seed=0):
    """For each fresh data set, the estimates of several equally good methods."""
    rng = np.random.default_rng(seed)
    found = []
    for _ in range(draws):
        faces = world.draw(rng)
        splits = world.protocol(faces)
        found.append([scored(world.method(faces, rng), faces, splits) for _ in range(methods)])
    return found


def coverage(found):
    """By measure: its true value (the mean over data sets), and how often intervals hold it."""
    estimates = [one for methods in found for one in methods]
    truth = np.mean([one.values for one in estimates], axis=0)
    low, high = np.transpose([one.intervals() for one in estimates], (1, 0, 2))
    held = np.mean((low <= truth) & (truth <= high), axis=0)
    return dict(zip(estimates[0].names, zip(truth, held, strict=True), strict=True))


def declared_worse(found, measure):
    """For each data set and each of the equally good methods, whether it is told from the best."""
    sign = -1 if measure == "eer" else 1
    return np.array([~best_set(Rivals.of(methods, measure, sign)).holds for methods in found])


def false_alarms(found, measure):
    """How often a paired test tells two equally good methods apart."""
    return np.mean([difference(a, b, measure).p_value < ALPHA for a, b in found])


def power(world, draws, blur, seed=0):
    """The true loss in mAP from a blurrier method, and how often the paired test finds it."""
    rng = np.random.default_rng(seed)
    changes = []
    for _ in range(draws):
        faces = world.draw(rng)
        splits = world.protocol(faces)
        noise = blur * rng.normal(size=faces.samples.shape)
        good, bad = (scored(world.method(faces, rng) + n, faces, splits) for n in (0, noise))
        changes.append(difference(good, bad, "map"))
    found = [change.p_value < ALPHA and change.value > 0 for change in changes]
    return np.mean([change.value for change in changes]), np.mean(found)


WORLDS = {
    "20 people × 10 photos": World(),
    "16 people, all alike in spread": World(people=16, variety=0),
    "16 people, hard": World(people=16, noise=1.3),
    "16 people, nearly saturated": World(people=16, noise=0.4),
    "16 people, a few very hard": World(people=16, noise=0.3, variety=0.5),
    "20 people, unequal photo counts": World(photos=None),
    "6 people": World(people=6, noise=1.0),
    "8 people × 40 photos": World(people=8, photos=40),
    "100 people × 3 photos": World(people=100, photos=3, noise=0.6),
    "`random_disjoint`, 40 people": World(people=40, protocol=random_disjoint),
    "`kfold`, 40 people": World(people=40, protocol=kfold),
    "`closed_set`, 20 people": World(protocol=closed_set),
    "`holdout`, the same 3 classes × 50": World(
        people=3, photos=50, noise=0.6, dim=4, protocol=holdout, fixed_people=True
    ),
    "`verification`, 20 people": World(protocol=lambda faces: verification(faces, train=0)),
    "`open_set`, 20 people": World(noise=0.6, protocol=lambda faces: open_set(faces, train=0)),
    "`open_set`, 80 people": World(
        people=80, noise=0.5, protocol=lambda faces: open_set(faces, train=0)
    ),
}
_SECOND_MEASURE = {"retrieval": "rank1", "verification": "tar_at_0.01", "open_set": "dir_at_0.1"}


def main(draws=1000):
    print("| Data | Main measure | Covered | False alarms | Second measure | Covered |")
    print("|---|---|---|---|---|---|")
    for title, world in WORLDS.items():
        task = world.protocol(world.draw(np.random.default_rng(0)))[0].task
        first, second = task_named(task).main, _SECOND_MEASURE[task]
        found = simulate(world, draws, seed=1)
        covered = coverage(found)
        print(
            f"| {title} | `{first}` {covered[first][0]:.3f} | {covered[first][1]:.1%} "
            f"| {false_alarms(found, first):.1%} "
            f"| `{second}` {covered[second][0]:.3f} | {covered[second][1]:.1%} |",
            flush=True,
        )
    found = simulate(World(people=16), draws, 20, seed=1)
    for count in (2, 5, 10, 20):
        worse = declared_worse([methods[:count] for methods in found], "map")
        print(
            f"Of {count} equally good methods, one is in the set {1 - worse.mean():.1%} of the time"
        )
    for blur in (0.3, 0.4, 0.5):
        loss, found = power(World(), draws, blur)
        print(f"A true loss of {loss:.3f} in mAP is found in {found:.1%} of data sets")


if __name__ == "__main__":
    main()
