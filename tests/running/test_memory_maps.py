import pickle
import tracemalloc

import numpy as np
import pytest

import bench
from bench.errors import StorageError
from bench.running.cache import Cache
from bench.running.memory_maps import by_name, pick_rows


@pytest.fixture
def mapped(tmp_path):
    np.save(tmp_path / "X.npy", np.random.default_rng(0).random((4000, 100), np.float32))
    return np.load(tmp_path / "X.npy", mmap_mode="r")


@pytest.mark.parametrize("budget", [1, 50_000])
def test_scattered_rows_stay_out_of_memory(mapped, tmp_path, budget):
    rows = np.arange(0, 4000, 2)
    tracemalloc.start()
    picked = pick_rows(mapped, rows, budget, Cache(tmp_path / "cache"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(picked, mapped[rows])
    assert peak < picked.nbytes / 2
    assert not any(path.is_file() for path in (tmp_path / "cache").rglob("*"))


def test_a_loaded_file_reaches_a_worker_by_name(mapped, tmp_path):
    np.save(tmp_path / "y.npy", np.arange(4000) // 4)
    samples = bench.load(tmp_path / "X.npy", labels=str(tmp_path / "y.npy"), vectors=True).samples
    sent = pickle.dumps(by_name(samples[7:]))
    assert len(sent) < 1000
    np.testing.assert_array_equal(pickle.loads(sent), mapped[7:])


def test_what_the_file_does_not_hold_travels_whole(mapped):
    edited = np.load(mapped.filename, mmap_mode="c")
    edited[0] = 5
    for samples in edited, mapped[:, ::2], mapped + 1:
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(by_name(samples))), samples)


def test_a_file_that_changes_under_a_run_is_refused(mapped):
    sent = pickle.dumps(by_name(mapped))
    np.load(mapped.filename, mmap_mode="r+")[-1] = 0
    with pytest.raises(StorageError, match=r"X\.npy has changed"):
        pickle.loads(sent)
