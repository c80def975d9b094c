import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from tests.tasks.stored import read_run

REFERENCE = Path(__file__).parents[2] / "reports" / "reference"


@pytest.fixture
def folder(few_faces, tmp_path):
    bench.run(data=few_faces, rep="raw", out=tmp_path / "run")
    return tmp_path / "run"


def test_the_stored_format_1_run_still_opens_whole(tmp_path):
    from bench.results.table import results_table

    stored = pd.read_csv(REFERENCE / "results.csv").sort_values("cell")
    table = results_table(read_run(REFERENCE))
    for measure in ("rank1", "rank10", "map", "map11"):
        np.testing.assert_allclose(table[measure], stored[measure], atol=1e-6)
    bench.write_report(REFERENCE, out=tmp_path / "report.html")
    assert stored.representation.iloc[-1] in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["run.json", "cells.npz", "faces.npz"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cut_file_is_named(folder, name, kept):
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: int(kept * len(content))])
    with pytest.raises(bench.InputError, match=name):
        read_run(folder)


def test_a_newer_format_asks_for_an_upgrade(folder):
    manifest = json.loads((folder / "run.json").read_bytes())
    (folder / "run.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(bench.InputError, match="upgrade"):
        read_run(folder)


def test_nothing_is_unpickled(folder, monkeypatch):
    np.savez(folder / "faces.npz", people=np.array([{}], dtype=object))
    monkeypatch.setattr(pickle, "load", lambda *args, **kwargs: pytest.fail("unpickled"))
    with pytest.raises(bench.InputError, match=r"faces\.npz"):
        read_run(folder)
