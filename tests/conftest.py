import os
import tempfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real face data named by FACEBENCH_TEST_DATA; tests skip without it."""
    folder = os.environ.get("FACEBENCH_TEST_DATA")
    if not folder:
        pytest.skip("FACEBENCH_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(autouse=True, scope="session")
def caches(tmp_path_factory):
    """Fixtures that outlive a test must not use the user's cache either."""
    folder = tmp_path_factory.mktemp("caches")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FACEBENCH_CACHE", str(folder / "fixtures"))
        yield folder


@pytest.fixture(autouse=True)
def _private_cache(caches, monkeypatch):
    monkeypatch.setenv("FACEBENCH_CACHE", tempfile.mkdtemp(dir=caches))


@pytest.fixture(autouse=True)
def _private_registry(monkeypatch):
    """What a test registers ends with that test."""
    from bench import registry

    registry.components()
    monkeypatch.setattr(registry, "_components", dict(registry._components))


@pytest.fixture
def no_workers(monkeypatch):
    """For a test that patches what a run computes with: a worker would not see the patch."""
    monkeypatch.setattr("bench.running.execution.staying_here", lambda jobs, _: [True] * len(jobs))


@pytest.fixture(scope="session")
def few_faces():
    """(images, labels) of twelve ORL people, six photos each, halved to 28×23."""
    import bench

    orl = bench.load("orl")
    rows = [person * 10 + photo for person in range(12) for photo in range(6)]
    images = orl.samples[rows][:, ::2, ::2].copy()
    images.flags.writeable = False
    return images, orl.labels[rows]


@pytest.fixture
def few_faces_file(few_faces, tmp_path):
    import numpy as np

    np.savez(tmp_path / "few.npz", images=few_faces[0], labels=few_faces[1])
    return tmp_path / "few.npz"


@pytest.fixture
def bench_command(monkeypatch, capsys, tmp_path):
    """Runs the command line in this process, in an empty folder: (exit status, stdout, stderr)."""
    from bench.cli.app import main

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr("sys.argv", ["facebench", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    return call
