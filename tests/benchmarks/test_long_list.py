"""A made-up list of IJB-C's size: 470,000 photos of 512 values, 23,000 templates, 15.6 M pairs."""

from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest
from sklearn.metrics import auc, roc_curve

import bench
from bench.protocols import pairs as protocol
from tests.benchmarks.processes import THREADS

PHOTOS, VALUES, TEMPLATES, PEOPLE, PAIRS = 470_000, 512, 23_000, 3531, 15_600_000
RATES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
_BLOCK = 2**14


def write(folder, sized):
    """Impostors are drawn among all templates and in no order, which is the costly case."""
    rng, people, templates = np.random.default_rng(0), sized(PEOPLE), sized(TEMPLATES)
    template = np.arange(sized(PHOTOS)) * templates // sized(PHOTOS)
    person = template % people
    centres = rng.standard_normal((people, VALUES), np.float32)[np.arange(templates) % people]
    centres += rng.uniform(0.5, 3, (templates, 1)) * rng.standard_normal(centres.shape, np.float32)
    X = np.lib.format.open_memmap(folder / "X.npy", "w+", np.float32, (len(person), VALUES))
    for start in range(0, len(X), _BLOCK):
        own = centres[template[start : start + _BLOCK]]
        X[start : start + _BLOCK] = own + rng.random(own.shape, np.float32) - 0.5
    media = 4 * template + rng.integers(4, size=len(template))
    photos = {"person": person, "template": template, "media": media}
    pd.DataFrame(photos).to_csv(folder / "photos.csv", index=False)

    first = rng.integers(templates, size=sized(PAIRS), dtype=np.int32)
    second = (first + rng.integers(1, people, len(first), np.int32)) % templates
    genuine = rng.choice(len(first), templates - people, replace=False)
    second[genuine] = np.arange(people, templates)
    first[genuine] = second[genuine] % people
    same = (first % people == second % people).astype(np.int8)
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
    pyarrow.csv.write_csv(pa.table([first, second, same], [*"abc"]), folder / "pairs.txt", options)


def in_numpy(X, template, media, first, second, same):
    """Pools as the IJB evaluation code does, gathers both sides in blocks, and takes the ROC."""
    pooled = np.empty((template.max() + 1, X.shape[1]), np.float32)
    order = np.argsort(template, kind="stable")
    for number, rows in enumerate(np.split(order, np.cumsum(np.bincount(template))[:-1])):
        _, medium, photos = np.unique(media[rows], return_inverse=True, return_counts=True)
        pooled[number] = (1 / photos[medium]).astype(np.float32) @ X[rows]
    pooled /= np.linalg.norm(pooled, axis=1, keepdims=True)
    blocks = (slice(start, start + _BLOCK) for start in range(0, len(same), _BLOCK))
    scores = [np.einsum("ij,ij->i", pooled[first[b]], pooled[second[b]]) for b in blocks]
    return roc_curve(same, np.concatenate(scores))[:2]


@pytest.fixture(scope="module")
def folder(sized, tmp_path_factory):
    write(here := tmp_path_factory.mktemp("long"), sized)
    yield here
    for name in ("X.npy", "pairs.txt"):  # over a gigabyte, which pytest would keep
        (here / name).unlink()


@pytest.mark.benchmark(group="Command")
def test_the_memory_of_a_long_list(folder, timed, command, target):
    files = "--data", folder / "X.npy", "--labels", folder / "photos.csv"
    words = *files, "--pairs", folder / "pairs.txt", "--metric", "cosine", "--out", folder / "run"
    _, done = timed("`run` on a list of IJB-C's size", lambda: command("run", *words, "--no-cache"))
    assert pd.read_csv(folder / "run/results.csv").status.tolist() == ["ok"]
    target(done.peak_mb, " MB", at_most=3000)


@pytest.mark.benchmark(group="Verification")
def test_the_speed_of_a_long_list(folder, timed, time_peer, target, monkeypatch):
    faces = bench.load(folder / "X.npy", labels=folder / "photos.csv")
    listed = protocol.list_at(folder / "pairs.txt")
    monkeypatch.setattr(protocol, "read_pairs", lambda *_: listed[1])  # reading aside
    given = {"data": faces, "pairs": listed[0], "metric": "cosine", "cache": False, "jobs": THREADS}
    work = "A list of IJB-C's size, reading aside"
    ours, table = timed(work, lambda: bench.run(**given), warmup_rounds=1)

    photos, (first, second) = pd.read_csv(folder / "photos.csv"), listed[1].sides
    numbers, same = listed[1].names.astype(np.int32), listed[1].same
    arrays = faces.samples, photos.template.to_numpy(), photos.media.to_numpy()
    sides = numbers[first], numbers[second]
    peer = cache(lambda: in_numpy(*arrays, *sides, same))
    target(time_peer(peer) / ours, "× as fast as NumPy with `roc_curve`", at_least=3)
    far, tar = peer()
    assert table.auc[0] == pytest.approx(auc(far, tar), abs=1e-7)
    for rate in (rate for rate in RATES if rate * np.sum(~same) >= 3):
        # The peer's float32 may put one genuine pair on the other side.
        assert table[f"tar_at_{rate}"][0] == pytest.approx(
            tar[far <= rate].max(), abs=1 / same.sum()
        )
