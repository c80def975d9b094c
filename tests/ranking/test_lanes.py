"""The vector code that bench and ilmnn share: its plain fallback, and keeping it on disk."""

import importlib
import os
import subprocess
import sys

import numpy as np
import pytest

from ilmnn import _lanes
from ilmnn._geometry.search import Search

WORK = """
import sys
if sys.argv[2] == "scalars":
    sys.modules["ilmnn._lanes.vectors"] = None
import numpy as np
from bench.metrics.fixed.vectors import Chi2
from bench.metrics.fixed.vectors import L1, Cosine, LInf
from bench.metrics.space import Space
from bench.ranking.exact import pairs
from bench.ranking.exact.counting import rank
from bench.ranking.ranking import Search
from ilmnn import ILMNN, Scaling, _lanes

assert _lanes.VECTORS == (sys.argv[2] == "vectors")
rng, rows, results = np.random.default_rng(0), np.arange(300), []
people = np.minimum(rng.zipf(1.4, 300), 40)
for X in rng.random((300, 75)), rng.integers(0, 3, (300, 5)):
    for distance in L1(), LInf(), Cosine(), Chi2():
        ranking = rank(Search(Space(distance, X, X, rows, rows), people, people))
        results += [ranking.ranks, ranking.neighbours, ranking.distances]
pairs._FEW_PAIRS, X = 0, rng.random((300, 9))
counts = pairs.pair_counts(Search(Space(L1(), X, X, rows, rows), people, people))
results += [counts.impostors_within, counts.person_within]
X, y = rng.normal(size=(40, 3)), np.arange(40) % 2
np.savez(sys.argv[1], *results, ilmnn=ILMNN(Scaling(1.05), n_neighbors=1).fit(X, y).objective_)
"""


@pytest.mark.slow
def test_plain_loops_give_the_results_of_vector_code(tmp_path):
    for kind in ("vectors", "scalars"):
        command = [sys.executable, "-c", WORK, tmp_path / kind, kind]
        done = subprocess.run(command, check=True, capture_output=True, text=True)
        assert ("slower loops" in done.stderr) == (kind == "scalars")
    vectors, scalars = (np.load(tmp_path / f"{kind}.npz") for kind in ("vectors", "scalars"))
    for name in vectors:
        tolerance = 1e-11 if name.startswith("arr") else 1e-3
        np.testing.assert_allclose(scalars[name], vectors[name], rtol=tolerance)


def test_a_newer_numba_gets_vector_code_only_if_it_passes_the_trial(monkeypatch):
    monkeypatch.setattr(_lanes, "_NEWEST_TESTED", (0, 1))
    assert _lanes._operations().VECTORS
    monkeypatch.setitem(_lanes.vectors.OPTIONS, "an_option_that_was_removed", True)
    with pytest.warns(UserWarning, match="slower loops"):
        assert not _lanes._operations().VECTORS


def test_a_kept_kernel_follows_a_change_in_another_file(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    head = "from ilmnn._lanes import inner, kernel\n"
    caller = "from callee import value\n@kernel\ndef read():\n    return value()"
    (tmp_path / "caller.py").write_text(head + caller)
    for number in (1, 22):
        (tmp_path / "callee.py").write_text(f"{head}@inner\ndef value():\n    return {number}")
        assert importlib.import_module("caller").read() == number
        del sys.modules["caller"], sys.modules["callee"]


def test_a_kernel_is_kept_under_one_name_whatever_was_imported_first():
    show = "from bench.ranking.exact.packing import _pack; print(_pack.__qualname__)"
    names = {
        subprocess.check_output([sys.executable, "-c", f"import {first}; {show}"])
        for first in ("sys", "sklearn.cluster")
    }
    assert len(names) == 1


def test_a_kernel_runs_where_no_folder_can_be_written(tmp_path):
    # A file where a folder is needed stops even the superuser.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    code = "from ilmnn._lanes import kernel\nprint(kernel(lambda: 7)())"
    (tmp_path / "script.py").write_text(code)
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    command = [sys.executable, tmp_path / "script.py"]
    assert subprocess.check_output(command, env=os.environ | folders, text=True) == "7\n"


def test_every_kept_loop_is_kept_that_way(request):
    root = request.config.rootpath
    sources = [*root.glob("bench/**/*.py"), *root.glob("ilmnn/**/*.py")]
    keeping = {path.name for path in sources if "jit(cache=" in path.read_text("utf-8")}
    assert keeping == {"keeping.py"}


@pytest.mark.parametrize("n_parameters", [2, 6])
def test_a_lattice_and_a_scattered_grid_share_one_compiled_search(n_parameters):
    search = Search(n_parameters, 2, np.float32)
    assert search.grid.flags.c_contiguous
    assert search.basis.flags.c_contiguous
