"""The package as users install it, run from another folder."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.lend_kernels import lend_kernels

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def install(target, *requirements):
    """Dependencies come from this environment; the package itself, from ``target``."""
    command = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", target]
    subprocess.run([*command, *requirements], check=True)


def test_a_git_install_and_a_plugin_package_work_from_another_folder(tmp_path):
    pytest.importorskip("pip")
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    site, elsewhere = tmp_path / "site", tmp_path / "elsewhere"
    elsewhere.mkdir()
    install(site, f"git+{ROOT.as_uri()}", ROOT / "examples" / "entry_point")
    packages = {path.name for path in site.iterdir() if (path.is_dir() and not path.suffix)}
    assert packages - {"bin", "__pycache__"} == {"bench", "ilmnn", "facebench_data"}

    lend_kernels(site)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *arguments], cwd=elsewhere, env=environment)

    assert python("-c", "import bench; print(bench.__file__)").decode().startswith(str(site))
    cell = ["--rep", "raw", "--rep", "standardized", "--metric", "l1", "--jobs", "1"]
    python("-m", "bench", "run", "--suite", "faces", *cell)
    table = pd.read_csv(elsewhere / "reports" / "faces-orl" / "results.csv")
    assert table.status.tolist() == ["ok", "ok"]
    assert (elsewhere / "reports" / "faces-orl" / "report.html").exists()
