"""The small hard inputs that lie beside FACEBENCH_TEST_DATA, against their README's results."""

import os
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

CASES = Path(os.environ.get("FACEBENCH_TEST_DATA", "absent")).parent / "cases"
PLAIN = "run --rep raw --metric l2 --data"


def cases(folder):
    lines = (folder / "README.md").read_text("utf-8").splitlines() if folder.exists() else []
    for cells in (re.split(r" \| ", line.strip("| ")) for line in lines if line.startswith("| `")):
        name, words = cells[0].strip("`"), cells[-2].strip("`")
        if folder == CASES:
            words = f"{PLAIN} {name}" + " --protocol leave_one_out" * ("--protocol" not in name)
        if words.startswith("run"):
            yield pytest.param(
                folder if folder == CASES else folder / name, words, cells[-1], id=name
            )


@pytest.mark.slow
@pytest.mark.parametrize(("folder", "words", "right"), [*cases(CASES), *cases(CASES / "lists")])
def test_case(folder, words, right, bench_command, monkeypatch, tmp_path):
    monkeypatch.chdir(folder)
    status, _, errors = bench_command(*shlex.split(words), "--jobs", 1, "--out", tmp_path / "run")
    if right.startswith("Exit status 2") or (status and "refusal" in right):
        assert status == 2
        assert len(errors.split()) > 8
        return
    assert status == 0, errors
    found = pd.read_csv(tmp_path / "run/results.csv")[right.split("`")[1]].astype(float)
    expected = map(float, re.findall(r"\d[\d.]*", right.split("`")[2]))
    assert sorted(found) == pytest.approx(sorted(expected), abs=1e-4)


@pytest.mark.skipif(not CASES.exists(), reason="FACEBENCH_TEST_DATA is not set")
def test_photos_need_no_labels_to_be_prepared(bench_command, monkeypatch, tmp_path):
    monkeypatch.chdir(CASES / "lists/prepare_photos_without_labels")
    words = "prepare photos --plugin middle.py --detector middle --jobs 1 --out"
    status, _, errors = bench_command(*words.split(), tmp_path / "crops")
    assert status == 0, errors
    assert pd.read_csv(tmp_path / "crops/manifest.csv").path.count() == 8
