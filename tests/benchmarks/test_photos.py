"""Whole photos to embeddings: the time beside the two networks' own, and the memory."""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from bench.api.choosing import ready
from bench.api.twins import SILENT
from bench.data.load import load
from bench.detection.detectors.yunet import YUNET
from bench.detection.sessions import session
from bench.running.execution import Resources
from bench.spec import parse
from tests.benchmarks.processes import THREADS

pytestmark = pytest.mark.benchmark(group="Photos")

NETWORK = Path(os.environ.get("FACEBENCH_MODELS", ""), "mobilefacenet.onnx")
SPEC = f"arcface(file={str(NETWORK)!r})"
EMBED = "import sys, tests.benchmarks.test_photos as it; it.embeddings(sys.argv[1])"


def embeddings(folder):
    specs = [parse(SPEC + rest, "representation") for rest in ("", " | l2norm")]
    faces, _ = ready(load(folder, photos=True), specs, Resources(THREADS), SILENT, None)
    return faces.view.features[SPEC]


@pytest.fixture
def photos(real_data, tmp_path):
    """``photos(n)``: a folder of LFW's 250×250 JPEG files, each with other bytes at its end."""
    if not (NETWORK.is_file() and YUNET.is_at_hand()):
        pytest.skip("FACEBENCH_MODELS lacks YuNet or mobilefacenet.onnx")
    files = sorted((real_data / "lfw_photos").glob("*/*.jpg"))

    def write(count):
        for n, file in zip(range(count), cycle(files)):
            (folder := tmp_path / str(count) / file.parent.name).mkdir(parents=True, exist_ok=True)
            (folder / f"{n}.jpg").write_bytes(file.read_bytes() + f"{count} {n}".encode())
        return tmp_path / str(count)

    return write


def test_photos_to_embeddings(photos, sized, timed, time_peer, target):
    count = sized(1920)
    embeddings(photos(20))  # opens the models
    folder = photos(count)
    seconds, found = timed("1,920 photos to embeddings", lambda: embeddings(folder))
    assert found.shape == (count, 128)
    with threadpool_limits(1):  # a batch for each core is quicker than both cores on each
        opened = session(YUNET.path(), any_size=True), session(NETWORK)

    def infer(pool):
        """One network after the other, which is quicker than in turns."""
        for one, side in zip(opened, (256, 112), strict=True):
            pixels = np.random.default_rng(0).random((1, 3, side, side), np.float32)
            given = {one.get_inputs()[0].name: pixels}
            assert all(pool.map(lambda feed, run=one.run: run(None, feed), [given] * count))

    with ThreadPoolExecutor(THREADS) as pool:
        own = time_peer(lambda: infer(pool))
    target(seconds / own, "× YuNet's and MobileFaceNet's own inference", at_most=1.3)


def test_memory_does_not_grow_with_the_photos(photos, sized, timed, python, target):
    few, many = photos(sized(600)), photos(sized(3600))
    _, done = timed("3,600 photos to embeddings", lambda: python("-c", EMBED, many))
    # The 3,000 further crops alone would add 113 MB, to about 300.
    target(done.peak_mb / python("-c", EMBED, few).peak_mb, "× the memory for 600", at_most=1.15)
