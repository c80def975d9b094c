"""Faces, pairs, scores and templates in random layouts, with random extra columns.

Each gives the same result or a refusal, and of the flags that a refusal offers, one leads there.
"""

import os
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.spatial.distance import cdist

from bench.api.datasets import listing, load_datasets
from bench.api.inputs import RunInputs
from bench.errors import InputError
from bench.protocols.pairs import pairs
from bench.protocols.templates import pool
from tests.data.score_reading import read_scores

COUNT, LAYOUTS = 30, int(os.environ.get("FACEBENCH_LAYOUTS", "60"))
PERSON = np.repeat(np.arange(6), 5)
_RANDOM = np.random.default_rng(0)
X = (_RANDOM.normal(size=(6, 12))[PERSON] + 1.5 * _RANDOM.normal(size=(COUNT, 12))).round(4)
FEATURE_NAMES = [
    [f"e{n}" for n in range(12)],
    [f"Feature {n + 1}" for n in range(12)],
    list(map(str, range(12))),
    [f"{axis}{n}" for n in range(4) for axis in "xyz"],
    [
        f"{part}_{what}"
        for part in ("eye", "nose", "jaw")
        for what in ("size", "tilt", "gap", "area")
    ],
]
SPELLINGS = [
    lambda x: str(x.tolist()),
    lambda x: repr(x),
    lambda x: str(x),
    lambda x: ";".join(map(str, x)),
    lambda x: f"[{', '.join(f'np.float64({v})' for v in x)}]",
]


def mean_average_precision(samples, person):
    order = np.argsort(cdist(samples, samples), axis=1)[:, 1:]
    hits = person[order] == person[:, None]
    precision = np.cumsum(hits, axis=1) / np.arange(1, len(person))
    return np.mean((precision * hits).sum(axis=1) / np.maximum(1, hits.sum(axis=1)))


def pick(random, choices):
    return choices[random.integers(len(choices))]


def extras(random):
    def whole(high):
        return random.integers(0, high, COUNT)

    choices = [
        {"gender": random.choice(["f", "m"], COUNT)},
        {"site": random.choice(["north", "south", "east"], COUNT)},
        {"age": 20 + whole(9)},
        {"camera": whole(3)},
        {"visit": whole(4)},
        {"confidence": random.random(COUNT).round(3)},
        {"quality": random.random(COUNT).round(3)},
        {"image_id": random.permutation(COUNT) + 500},
        {"note": [f"seen {row} times" for row in range(COUNT)]},
        {"date": [f"2024-03-{10 + day}" for day in whole(4)]},
        {side: whole(40) for side in ("x", "y", "w", "h")},
        {f"bbox_{side}": 300 * random.random(COUNT) for side in range(4)},
        {f"{part}_{axis}": 99 * random.random(COUNT) for part in ("lip", "chin") for axis in "xy"},
    ]
    return {
        k: v
        for n in random.permutation(len(choices))[: random.integers(4)]
        for k, v in choices[n].items()
    }


def write(random, folder):
    """The path, and the options that say where the labels are."""
    order = random.permutation(COUNT)
    samples, person = X[order], PERSON[order]
    people = pick(random, [person + 101, np.char.add("p", person.astype(str))])
    others, options = extras(random), {}
    where = pick(random, ["column", "column", "column", "paths", "file"])
    if where == "column":
        others[pick(random, ["person", "Label", "identity", "name", "employee", "id"])] = people
    elif where == "paths":
        others[pick(random, ["path", "identity", "where"])] = [
            f"db/{p}/{n}.jpg" for n, p in enumerate(people)
        ]
    else:
        key = pick(random, ["photo_id", "uid"])
        others[key] = order * 3 + 1000
        options["labels"] = folder / "labels.csv"
        labels = pd.DataFrame({key: others[key], "person": people})
        labels.iloc[random.permutation(COUNT)].to_csv(options["labels"], index=False)
    kind = pick(random, ["csv", "csv", "csv", "parquet", "npz", "mat"])
    path = folder / f"data.{kind}"
    if kind == "npz":
        np.savez(path, feats=samples, **others)
    elif kind == "mat":
        savemat(path, {"feats": pick(random, [samples, samples.T]), **others})
    else:
        write_table(
            random, path, samples, others, has_header=where == "file" or random.random() < 0.5
        )
    return path, options


def write_table(random, path, samples, others, has_header):
    if random.random() < 0.6:
        features = dict(zip(pick(random, FEATURE_NAMES), samples.T, strict=True))
    else:
        spell = pick(random, SPELLINGS) if path.suffix == ".csv" else list
        features = {pick(random, ["embedding", "v"]): list(map(spell, samples))}
    before = {name: values for name, values in others.items() if random.random() < 0.5}
    table = pd.DataFrame(before | features | others)
    if path.suffix == ".parquet":
        table.to_parquet(path)
        return
    separator, decimal = pick(random, [",.", ",.", "\t.", ";,"])
    text = table.to_csv(
        sep=separator, decimal=decimal, index=random.random() < 0.3, header=has_header
    )
    path.write_text(pick(random, ["", "", "Faces\n\n", "\ufeff"]) + text, encoding="utf-8")


def faces_layout(random, folder):
    path, options = write(random, folder)

    def is_right(**flags):
        [faces] = load_datasets(RunInputs(data=path, reading=options | flags))
        return abs(mean_average_precision(faces.samples, faces.person) - EXPECTED) < 1e-9

    return is_right


EXPECTED = mean_average_precision(X, PERSON)
WHO = np.repeat(np.arange(20), 4)
VECTORS = _RANDOM.normal(size=(20, 8))[WHO] + 0.8 * _RANDOM.normal(size=(80, 8))
SAME = np.tile([True, False], 60)
FOLD = np.arange(120) // 30
FIRST = FOLD * 20 + _RANDOM.integers(20, size=120)
STEP = np.where(SAME, 0, 4 * _RANDOM.integers(1, 5, 120))
SECOND = FOLD * 20 + (FIRST // 4 * 4 + STEP + (FIRST + _RANDOM.integers(1, 4, 120)) % 4) % 20
SCORE = (1 - cdist(VECTORS, VECTORS, "cosine")[FIRST, SECOND]).round(5)
NAMINGS = [
    [f"p{p}/p{p}_{n:04d}.jpg" for n, p in enumerate(WHO)],
    [f"p{p}/{n % 4}" for n, p in enumerate(WHO)],
    [f"shot{n}.png" for n in range(80)],
    [str(7 * n + 100) for n in range(80)],
]
SIDES = [
    ("img1", "img2"),
    ("left", "right"),
    ("file_x", "file_y"),
    ("enroll", "test"),
    ("p1", "p2"),
]
PEOPLE = [("person1", "person2"), ("bio_ref_subject_id", "probe_subject_id"), ("id_a", "id_b")]
FLAGS = [("1", "0"), ("1", "-1"), ("True", "False"), ("Yes", "No"), ("target", "nontarget")]


def flags_column(random, same=SAME):
    name = pick(random, ["same", "label", "is_same", "Decision", "ground truth"])
    return {name: np.where(same, *pick(random, FLAGS))}


def beside_pairs(random):
    choices = [
        {"probe_glasses": random.integers(2, size=120)},
        {"same_session": random.integers(2, size=120)},
        {"verified": SCORE > 0.4},
        {"age": random.integers(20, 60, 120)},
        {"quality": random.random(120).round(3)},
        {"site": random.choice(["north", "south", "east"], 120)},
        {"pair": np.arange(120) % 30 + 1},
        {"version": np.ones(120, int)},
        {"threshold": np.full(120, 0.4)},
    ]
    return {
        k: v for n in random.permutation(9)[: random.integers(3)] for k, v in choices[n].items()
    }


def write_list(random, path, *parts):
    """The parts in any order, each keeping its own."""
    columns = {k: v for n in random.permutation(len(parts)) for k, v in parts[n].items()}
    separator = pick(random, ",,\t; ")
    table = pd.DataFrame(columns).rename(columns=lambda name: name.replace(separator, "_"))
    index = separator != " " and random.random() < 0.2
    table.to_csv(path, sep=separator, header=random.random() < 0.5, index=index)
    return path


def sides(random, names, titles=SIDES):
    return dict(zip(pick(random, titles), np.array(names)[[FIRST, SECOND]], strict=True))


def split_of(flags, **named):
    inputs = RunInputs(**named | {"reading": named.get("reading", {}) | flags})
    [faces] = load_datasets(inputs, inputs.pairs)
    return faces, pairs(faces, **listing(inputs, inputs.pairs))[0]


def pairs_layout(random, folder):
    names, has_folds = pick(random, NAMINGS), random.random() < 0.5
    np.savez(folder / "faces.npz", embeddings=VECTORS, labels=WHO, paths=names)
    parts = [sides(random, names), beside_pairs(random), *[{"fold": FOLD + 1}] * has_folds]
    file = write_list(random, folder / "list.txt", flags_column(random), *parts)

    def is_right(**flags):
        _, split = split_of(flags, data=folder / "faces.npz", pairs=file)
        folds = np.array_equal(split.fold, FOLD) if has_folds else "made" in split.remarks[0]
        return folds and np.array_equal([*split.sides, split.same], [FIRST, SECOND, SAME])

    return is_right


def scores_layout(random, folder):
    names, sign, key = pick(random, NAMINGS), pick(random, [1, 1, -1]), None
    title = pick(random, ["score", "cosine", "mine", "similarity" if sign > 0 else "distance"])
    parts = [{title: SCORE if sign > 0 else 1 - SCORE}, beside_pairs(random)]
    people = sides(random, pick(random, [WHO + 101, np.char.add("s", WHO.astype(str))]), PEOPLE)
    if (truth := pick(random, ["flag", "people", "both", "key", "genuine key"])).endswith("key"):
        rows = random.permutation(np.flatnonzero(SAME | (truth == "key")))
        listed = {name: column[rows] for name, column in sides(random, names).items()}
        answers = [flags_column(random, SAME[rows])] * (truth == "key")
        key = write_list(random, folder / "key.txt", listed, *answers)
    parts += [flags_column(random)] * (truth in ("flag", "both"))
    parts += [people] * (truth in ("people", "both"))
    parts += [sides(random, names)] * bool(key or random.random() < 0.5)
    file = write_list(random, folder / "scores.txt", *parts)

    def is_right(**flags):
        found = read_scores(file, key=key, **flags)
        values = 1 - found.values if found.is_distance else found.values
        return np.array_equal(found.same, SAME) and np.allclose(values, SCORE)

    return is_right


def templates_layout(random, folder):
    """Each of the 80 vectors is the pooled one of a still and two frames."""
    template, frames = np.repeat(np.arange(80), 3), random.normal(size=(80, 2, 8))
    still = 3 * VECTORS - frames.mean(axis=1)
    np.save(folder / "faces.npy", np.concatenate([still[:, None], frames], axis=1).reshape(-1, 8))
    columns = [
        {"FILE": [f"{row + 1}.jpg" for row in range(240)]},
        {pick(random, ["TEMPLATE_ID", "tid", "set_of_photos"]): template + 1},
        {pick(random, ["MEDIA_ID", "mid"]): 500 + 2 * template + (np.arange(240) % 3 > 0)},
        {"SUBJECT_ID": WHO[template] + 300},
        {"FRAME": np.tile(["NaN", "30", "60"], 80)},
        {"AGE": random.integers(20, 60, 240)},
    ]
    has_people = random.random() < 0.5
    kept = columns[: 3 + has_people] + [one for one in columns[4:] if random.random() < 0.3]
    members = write_list(random, folder / "members.txt", *kept)
    answers = [flags_column(random)] * (not has_people or random.random() < 0.5)
    listed = sides(
        random, np.arange(80) + 1, [("t1", "t2"), ("ENROLL_TEMPLATE_ID", "VERIF_TEMPLATE_ID")]
    )
    file = write_list(random, folder / "list.txt", listed, *answers)

    def is_right(**flags):
        named = {"data": folder / "faces.npy", "pairs": file, "reading": {"labels": members}}
        faces, split = split_of(flags, **named)
        rows, pooled = pool(faces, split.query, faces.samples[split.query])
        first, second = pooled[np.searchsorted(rows, split.sides)]
        is_alike = np.allclose(np.sum(first * second, axis=1), SCORE, atol=1e-4)
        return split.templates and is_alike and np.array_equal(split.same, SAME)

    return is_right


FLAG = r"--(?:column|ignore|features|labels) (?!FILE|NAME)(?:'[^']*'|[^ ]*[^ ,.;])"


def offers(message):
    """Each way out, as keywords."""
    for words in map(shlex.split, re.findall(f"{FLAG}(?: {FLAG})*", message)):
        yield [(flag[2:], value) for flag, value in zip(words[::2], words[1::2], strict=True)]


def outcome(is_right, typed=()):
    flags = {name: [value for flag, value in typed if flag == name] for name, _ in typed}
    try:
        return (
            "right"
            if is_right(**flags | {n: v[-1] for n, v in flags.items() if n == "labels"})
            else "wrong"
        )
    except InputError as error:
        ways = [way for way in offers(str(error)) if not set(way) <= set(typed)]
        if not ways or len(typed) > 5:
            return f"refused: {error}"
        leads = (outcome(is_right, [*typed, *way]) in ("right", "followed") for way in ways)
        return "followed" if any(leads) else f"misled: {error}"


@pytest.mark.parametrize("layout", [faces_layout, pairs_layout, scores_layout, templates_layout])
def test_the_result_never_depends_on_the_layout(layout, tmp_path):
    found = [outcome(layout(np.random.default_rng(seed), tmp_path)) for seed in range(LAYOUTS)]
    assert [
        (seed, one) for seed, one in enumerate(found) if one.startswith(("wrong", "misled"))
    ] == []
    assert found.count("right") > LAYOUTS / 2
    assert found.count("right") + found.count("followed") > 0.9 * LAYOUTS
