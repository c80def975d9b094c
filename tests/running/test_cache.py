import errno
import os
import threading
import time
from importlib.util import find_spec

import numpy as np
import pytest

import bench
from bench.errors import StorageError
from bench.running import cache as cache_module
from bench.running import execution
from bench.running.cache import Cache, cache_folder

PLUGIN = """
import bench
from helper_of_plugin import SCALE

@bench.representation
def head(X, columns: int = 50):
    return X[:, : columns + {more}] ** SCALE
"""


@pytest.fixture
def computed(monkeypatch):
    """The metrics of the cells that were computed instead of read from the cache."""
    metrics, run_locally = [], execution.run_locally

    def recording(fitter, jobs, *others):
        metrics.extend(str(job.metric) for job in jobs.values())
        return run_locally(fitter, jobs, *others)

    monkeypatch.setattr(execution, "run_locally", recording)
    return metrics


def test_adding_a_metric_computes_only_its_cells(few_faces, computed):
    first = bench.run(data=few_faces, metric=["l1", "lda"], jobs=1)
    second = bench.run(data=few_faces, metric=["l1", "lda", "cosine"], jobs=1)
    assert computed == ["l1", "lda", "cosine"]
    assert set(first["map"]) < set(second["map"])


@pytest.mark.parametrize(
    "change",
    [
        {"rep": "pca(dim=6)"},
        {"protocol": "disjoint(train=5)"},
        {"protocol": "disjoint(misalign=(2, 1))"},
        {"seed": 1},
        {"cache": False},
    ],
    ids=str,
)
def test_a_changed_setting_is_recomputed(few_faces, computed, change):
    usual = {"data": few_faces, "rep": "pca(dim=5)", "jobs": 1}
    bench.run(**usual)
    bench.run(**usual | change)
    assert len(computed) == 2


def test_one_changed_pixel_or_label_is_recomputed(few_faces, computed):
    images, labels = (part.copy() for part in few_faces)
    bench.run(data=(images, labels), rep="raw")
    images[-1, 5, 5] ^= 1
    bench.run(data=(images, labels), rep="raw")
    labels[-1] = labels[-7]
    bench.run(data=(images, labels), rep="raw")
    assert len(computed) == 3


def test_changed_plugin_code_is_recomputed(few_faces, computed, tmp_path):
    def score(more, scale):
        (tmp_path / "plugin.py").write_text(PLUGIN.format(more=more))
        (tmp_path / "helper_of_plugin.py").write_text(f"SCALE = {scale}")
        return bench.run(data=few_faces, rep="head", plugins=[tmp_path / "plugin.py"])["map"][0]

    scores = [score(0, 1), score(0, 1), score(400, 1), score(400, 9.5)]
    assert len(computed) == len(set(scores)) == 3


def test_a_closure_with_another_value_is_recomputed(few_faces):
    def first_columns(count):
        return lambda X: X[:, :count]

    few, many = (bench.run(data=few_faces, rep=first_columns(n))["map"][0] for n in (2, 600))
    assert few < many


def test_no_cache_leaves_nothing(few_faces):
    bench.run(data=few_faces, rep="pca", metric="lda", cache=False)
    assert not any(cache_folder().iterdir())


@pytest.mark.parametrize("damage", ["empty", "cut", "flip"])
def test_damaged_entries_are_recomputed(few_faces, computed, damage):
    before = bench.run(data=few_faces, rep="pca", metric="lda")
    for entry in (path for path in cache_folder().glob("*/*") if not path.suffix):
        content = bytearray(entry.read_bytes())
        content[len(content) // 2] ^= 1
        entry.write_bytes({"empty": b"", "cut": content[:100], "flip": content}[damage])
    after = bench.run(data=few_faces, rep="pca", metric="lda")
    assert len(computed) == 2
    assert after["map"][0] == before["map"][0]


def test_an_entry_that_no_longer_loads_is_recomputed(tmp_path):
    class Stale:
        def __reduce__(self):
            return getattr, (int, "a_name_that_has_gone")

    Cache(tmp_path).put("metrics", "key", Stale())
    assert Cache(tmp_path).remember("metrics", "key", lambda: "new") == "new"


@pytest.mark.parametrize("size", [0, 5, 2**20])
def test_arrays_come_back_as_they_went_in(tmp_path, size):
    value = {"odd": np.arange(3, dtype=np.uint8), "any": np.arange(size * 1.0), "text": "é"}
    Cache(tmp_path).put("cells", "key", value)
    np.testing.assert_equal(Cache(tmp_path).get("cells", "key"), value)


def test_two_users_of_one_cache_compute_an_entry_once(tmp_path):
    calls, results, together = [], [], threading.Barrier(2)

    def use():
        together.wait()
        results.append(Cache(tmp_path).remember("features", "k", lambda: calls.append(1) or "v"))

    threads = [threading.Thread(target=use) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (calls, results) == ([1], ["v", "v"])


@pytest.mark.usefixtures("no_workers")
def test_a_full_disk_stops_the_run_clearly_and_leaves_no_half_entry(few_faces, monkeypatch):
    def full(file, parts):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(cache_module, "write_entry", full)
    with pytest.raises(StorageError, match=r"No space left.*cache --clear"):
        bench.run(data=few_faces, rep="pca")
    assert {path.suffix for path in cache_folder().glob("*/*")} <= {".lock"}


def test_trimming_drops_what_is_longest_unused_and_cell_results_last(tmp_path):
    cache, key = Cache(tmp_path), "0" * 32
    names = ["cells/a", "features/used", "metrics/b", "features/c", "cells/d.partial"]
    for age, name in zip((9, 8, 7, 6, 5), names, strict=True):
        section, ending = name.split("/")
        cache.put(section, key + ending, bytes(10_000))
        os.utime(tmp_path / section / (key + ending), (time.time() - age * 86_400,) * 2)
    (tmp_path / "cells" / f"{key}being-written.partial").touch()
    cache.get("features", f"{key}used")

    def left(limit):
        cache.trim(limit)
        return {path.name.removeprefix(key) for path in tmp_path.glob("*/*")}

    assert left(10**6) == {"a", "used", "b", "c", "being-written.partial"}
    assert left(35_000) == {"a", "used", "c", "being-written.partial"}
    assert left(15_000) == {"a", "being-written.partial"}


def test_a_run_keeps_the_cache_within_its_limit(few_faces, monkeypatch):
    monkeypatch.setenv("FACEBENCH_CACHE_GB", "0.00002")
    bench.run(data=few_faces, rep="pca", metric="lda")
    usage = Cache(cache_folder()).usage()
    assert sum(size for _, size in usage.values()) <= 20_000
    assert usage["cells"][0] == 1


@pytest.mark.parametrize("limit", ["5GB", "-1", "nan", "inf"])
def test_a_bad_limit_is_a_clear_error(few_faces, monkeypatch, limit):
    monkeypatch.setenv("FACEBENCH_CACHE_GB", limit)
    with pytest.raises(bench.InputError, match="number of gigabytes"):
        bench.run(data=few_faces, rep="raw")


def open_to_others(folder):
    return [path for path in (folder, *folder.rglob("*")) if path.stat().st_mode & 0o077]


@pytest.mark.skipif(os.name != "posix", reason="reads POSIX permissions")
def test_a_new_cache_is_the_users_own(few_faces, monkeypatch, tmp_path):
    monkeypatch.setenv("FACEBENCH_CACHE", str(tmp_path / "new"))
    index = ["l2 | pq(m=2)"] if find_spec("faiss") else []
    bench.run(data=few_faces, rep="pca(dim=8)", metric=["lda", *index], jobs=1)
    assert all(entries for entries, _ in Cache(cache_folder()).usage().values())
    assert open_to_others(tmp_path / "new") == []


@pytest.mark.skipif(os.name != "posix", reason="reads POSIX permissions")
@pytest.mark.parametrize("mine", [None, "notes.txt", "features/notes.txt"])
def test_an_open_cache_is_closed_but_not_what_else_its_folder_holds(bench_command, mine):
    folder = cache_folder()
    Cache(folder).put("features", "0" * 32, "an embedding")
    if mine:
        (folder / mine).touch()
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755)
    assert "personal data" in bench_command("cache")[1]
    assert open_to_others(folder) == ([(folder / mine).parent, folder / mine] if mine else [])


def test_the_cache_command_shows_and_clears_only_its_own_files(few_faces, bench_command):
    bench.run(data=few_faces, rep="pca", metric=["l1", "l2"], jobs=1)
    (cache_folder() / "features" / "mine").write_text("kept")
    assert ["results", "2", "entries"] in [
        line.split()[:3] for line in bench_command("cache")[1].splitlines()
    ]
    assert bench_command("cache", "--clear")[0] == 0
    assert [path.name for path in cache_folder().glob("*/*")] == ["mine"]
