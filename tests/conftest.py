import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real face data named by FACEBENCH_TEST_DATA; tests skip without it."""
    folder = os.environ.get("FACEBENCH_TEST_DATA")
    if not folder:
        pytest.skip("FACEBENCH_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def _private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("FACEBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
