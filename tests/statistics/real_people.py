"""Whether intervals cover and tests keep their level on LFW's people, of whom a few have hundreds
of photos. `python -m tests.statistics.real_people FOLDER` prints the tables in the docs.
"""

import sys
from collections import defaultdict
from copy import copy
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from sklearn.metrics import euclidean_distances

from bench.data.faces import Faces
from bench.metrics.fixed.vectors import L2
from bench.metrics.space import Space
from bench.protocols.divisions import open_set
from bench.protocols.groups import keys_in
from bench.ranking.searcher import ExactSearcher, Search
from bench.results.groups import rate_table
from bench.statistics.estimates import estimate
from bench.statistics.paired import difference
from bench.tasks.pairs import best_threshold, paired
from bench.tasks.ranked import Ranked
from bench.tasks.tally import side_counts
from bench.tasks.task import task_named
from bench.tasks.verification import verify

NETWORKS = ("dlib", "mobilefacenet")
TASKS, VERIFICATION = ("verification", "pairs", "open_set"), ("verification",)
RATES = {"verification": ("fmr", "fnmr"), "pairs": ("fmr", "fnmr"), "open_set": ("fpir", "fnir")}
MEASURES = {
    "retrieval": ("rank1", "map"),
    "verification": ("eer", "tar_at_0.01"),
    "by_person": ("eer_by_person",),
    "open_set": ("open_auc", "dir_at_0.1"),
    "pairs": ("accuracy", "eer", "tar_at_0.01"),
}


@cache
def lfw(folder):
    """Each photo's person, and by network its embedding; MobileFaceNet's is of unit length."""
    dlib, mobile = (np.load(Path(folder) / f"lfw_{name}.npz") for name in NETWORKS)
    _, first, second = np.intersect1d(dlib["names"], mobile["names"], return_indices=True)
    unit = mobile["embeddings"][second].astype(np.float32)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    person = np.unique(dlib["labels"][first], return_inverse=True)[1]
    return person, dict(zip(NETWORKS, (dlib["embeddings"][first], unit), strict=True))


def listed(person, pairs, rng):
    """As LFW's list was made: people at random, then photos of them; half of the pairs genuine."""
    photos, order = np.bincount(person), np.argsort(person, kind="stable")
    same = np.arange(pairs) < pairs // 2
    first = np.where(
        same, rng.choice(np.flatnonzero(photos > 1), pairs), rng.choice(len(photos), pairs)
    )
    second = np.where(same, first, (first + rng.integers(1, len(photos), pairs)) % len(photos))
    one = rng.integers(photos[first])
    other = (one + 1 + rng.integers(photos[second] - same)) % photos[second]
    starts = np.cumsum(photos) - photos
    return order[np.array([starts[first] + one, starts[second] + other])], same


def _ranked(X, person, query, gallery):
    queries = X[query]
    space = Space(L2(), queries, queries if query is gallery else X[gallery], query, gallery)
    search = Search(space, person[query], person[gallery])
    return search, Ranked(queries=query, **vars(ExactSearcher().rank(search)))


def _judged(X, person, sides, same):
    """Each half of the people's pairs at the threshold that is best on the other half."""
    distance, fold = np.linalg.norm(X[sides[0]] - X[sides[1]], axis=1), person[sides[0]] % 2
    order = np.argsort(distance)
    limits = [
        best_threshold(distance[o], same[o]) for o in (order[fold[order] != f] for f in (0, 1))
    ]
    pairs = {"sides": sides, "same": same, "fold": fold, "distance": distance}
    return paired(pairs | {"limit": np.array(limits)[fold]}, person, None)


def trials(person, features, rng, pairs=2000):
    """By task, each network's scores on these people."""
    everyone, (sides, same) = np.arange(len(person)), listed(person, pairs, rng)
    [split] = open_set(Faces(everyone[:, None], person), train=0, random_state=rng.integers(2**31))
    found = {}
    for X in features:
        search, ranked = _ranked(X, person, everyone, everyone)
        verified = verify(search, ranked)[0]
        found.setdefault("by_person", []).append(verified.person_scores(person))
        for task, outcome in {
            "retrieval": ranked,
            "verification": verified,
            "open_set": _ranked(X, person, split.query, split.gallery)[1],
            "pairs": _judged(X, person, sides, same),
        }.items():
            found.setdefault(task, []).append(task_named(task).scores(outcome, person))
    return found


def draws_of(folder, people, draws, dim=128, seed=0):
    """Each draw's ``trials``, with its photos' people."""
    (person, features), rng = lfw(folder), np.random.default_rng(seed)
    for _ in range(draws):
        rows = np.flatnonzero(np.isin(person, rng.choice(person.max() + 1, people, replace=False)))
        who = np.unique(person[rows], return_inverse=True)[1]
        yield trials(who, [X[rows, :dim] for X in features.values()], rng), who


def covered(folder, people, draws, dim, seed=0):
    """By task and measure, how often the interval holds the mean over all draws: for each of the
    two networks, and for their difference."""
    found = defaultdict(list)
    for tasks, who in draws_of(folder, people, draws, dim, seed):
        for task, both in tasks.items():
            both = [estimate([one], [0], who) for one in both]
            for name in MEASURES[task]:
                at = both[0].names.index(name)
                own = [[row[at] for row in (one.values, *one.intervals())] for one in both]
                found[task, name].append([*own, difference(*both, name)[:3]])
    shares = {}
    for key, rows in found.items():
        value, low, high = np.moveaxis(np.array(rows)[~np.isnan(rows).any(axis=(1, 2))], 2, 0)
        shares[key] = np.mean((low <= value.mean(axis=0)) & (value.mean(axis=0) <= high), axis=0)
    return shares


class Counts:
    """Everybody's errors in each task at one threshold, counted once, to be dealt into groups."""

    def __init__(self, person, X, limit=None):
        rng, self.person, self.photos = np.random.default_rng(0), person, np.bincount(person)
        sides, same = listed(person, 6000, rng)
        distance = np.linalg.norm(X[sides[0]] - X[sides[1]], axis=1)
        self.limit = limit or np.quantile(distance[~same], 0.01)
        self.pairs = person[sides], same, (distance <= self.limit) != same
        [split] = open_set(Faces(X, person), train=0)
        self.probes = _ranked(X, person, split.query, split.gallery)[1]
        near = []
        for start in range(0, len(X), 1000):
            block = euclidean_distances(X[start : start + 1000], X[start:], squared=True)
            first, second = np.nonzero(block <= self.limit**2)
            near.append(person[start + np.array([first, second])[:, first < second]])
        near = np.hstack(near)
        self.found = np.bincount(near[0, near[0] == near[1]], minlength=len(self.photos))
        self.confused = coo_array((np.ones(near.shape[1], int), near)).tocsr().tocoo()

    def _verification(self, group):
        photos, everyone = self.photos, np.arange(len(group))
        genuine = photos * (photos - 1) // 2
        a, b = self.confused.row, self.confused.col
        inside = np.flatnonzero((group[a] == group[b]) & (a != b))
        both = np.append(a[inside], b[inside]), np.tile(self.confused.data[inside], 2)
        attempts = photos * (np.bincount(group, photos)[group] - photos)
        counts = side_counts(
            "impostors", group, [everyone], np.bincount(*both, len(group)), attempts
        )
        counts["impostors_totals"] //= 2
        return counts | side_counts("genuine", group, [everyone], genuine - self.found, genuine)

    def _pairs(self, group):
        who, same, wrong = self.pairs
        own, others = group[who[0]], ~same & (group[who[0]] == group[who[1]])
        counts = side_counts("genuine", own[same], who[:1, same], wrong[same])
        return counts | side_counts("impostors", own[others], who[:, others], wrong[others])

    def tables(self, group, tasks=TASKS):
        """By task, its columns of groups.csv in a run of these tasks."""
        names = np.char.zfill(np.arange(group.max() + 1).astype(str), 2)
        faces = {"group": names[group[self.person]], "person": self.person}
        found = {}
        for task in tasks:
            if task == "open_set":
                counts = task_named(task).group_counts(self.probes, faces, None)
            else:
                counts = getattr(self, f"_{task}")(group) | {
                    "names": names,
                    "threshold": self.limit,
                }
            keys = sorted(key for name in counts["names"].tolist() for key in keys_in(name))
            found[task] = rate_table([counts], keys, task == "open_set", len(tasks))
        return found

    def dealt(self, groups, draws, seed=0, tasks=TASKS):
        rng = np.random.default_rng(seed)
        deals = (rng.integers(groups, size=len(self.photos)) for _ in range(draws))
        return [self.tables(group, tasks) for group in deals]


def differing(dealt):
    """The share of deals in which groups are said to differ, in any rate of any task."""
    return np.mean(
        [any(t[name] for t in one.values() for name in t if "_differs" in name) for one in dealt]
    )


def groups_covered(dealt, task, rate):
    """How often a group's interval holds the mean rate of all such groups."""
    ends = ("", "_low", "_high")
    rows = np.hstack([[one[task][rate + end] for end in ends] for one in dealt])
    value, low, high = rows[:, ~np.isnan(rows[0])]
    return np.mean((low <= value.mean()) & (value.mean() <= high))


@cache
def counts_of(folder, network, dim, noise=0.0):
    """``noise`` is in units of the embeddings' spread; the threshold stays that of clean ones."""
    person, features = lfw(folder)
    X = features[network][:, :dim]
    X = X + noise * X.std(axis=0) * np.random.default_rng(0).standard_normal(X.shape, np.float32)
    return Counts(person, X, counts_of(folder, network, dim).limit if noise else None)


def noisier_named(folder, groups, draws, noise, bad=1):
    """In verification, how often all the ``bad`` groups are named for their misses, and how
    often another is."""
    clean, noisy = counts_of(folder, "dlib", 128), counts_of(folder, "dlib", 128, noise)
    rng, mixed, named = np.random.default_rng(0), copy(clean), []
    for _ in range(draws):
        group = rng.integers(groups, size=len(clean.photos))
        mixed.found = np.where(group < bad, noisy.found, clean.found)
        worse = mixed.tables(group)["verification"]["fnmr_worse"]
        named.append([worse[:bad].all(), worse[bad:].any()])
    return np.mean(named, axis=0)


def main(folder):
    person, features = lfw(folder)
    few = person < 300
    for name, counts in {
        "dlib": counts_of(folder, "dlib", 128),
        "MobileFaceNet": counts_of(folder, "mobilefacenet", 128),
        "dlib, 16 dimensions": counts_of(folder, "dlib", 16),
        "dlib, 16 dimensions, 300 people": Counts(person[few], features["dlib"][few, :16]),
    }.items():
        for groups in (4, 10, 20):
            dealt, alone = counts.dealt(groups, 200, 1), counts.dealt(groups, 200, 1, VERIFICATION)
            held = [groups_covered(dealt, t, r) for t in TASKS for r in RATES[t]]
            shares = differing(dealt), differing(alone), min(held), max(held)
            print(f"| {name} | {groups} |", *(f"{share:.1%} |" for share in shares), flush=True)
    for noise, groups in product((0.2, 0.3, 0.4), (4, 10, 20)):
        print("noise", noise, groups, *noisier_named(folder, groups, 100, noise), flush=True)
    for dim, (people, draws) in product((128, 16), ((60, 300), (200, 300), (600, 200))):
        for (task, name), shares in covered(folder, people, draws, dim).items():
            print(dim, people, task, name, *(f"{share:.1%}" for share in shares), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
