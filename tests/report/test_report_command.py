import errno
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from bench.cli.stored import report
from bench.errors import InputError, StorageError
from bench.results.run import write_run
from tests.report.conftest import Written


def command(*arguments):
    app = typer.Typer()
    app.command()(report)
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def folder(crossed, tmp_path):
    (tmp_path / "run").mkdir()
    write_run(crossed.run(), tmp_path / "run")
    return tmp_path / "run"


def test_stored_results_give_the_same_page_as_fresh_ones(crossed, folder, written):
    command(folder)
    assert (folder / "report.html").read_bytes() == written(crossed.run()).path.read_bytes()


@pytest.mark.parametrize("flags", [["--no-thumbnails"], []])
def test_no_thumbnails(folder, flags):
    command(folder, *flags)
    page = Written(folder / "report.html")
    assert ["data:image/jpeg" in part for part in (page.markup, str(page.runs))] == [not flags] * 2


def test_several_runs_need_a_file_of_their_own(folder, tmp_path):
    with pytest.raises(InputError, match="--out"):
        command(folder, folder)
    command(folder, folder, "--out", tmp_path / "new" / "both.html")
    assert b"Run 2: Toy, toy" in (tmp_path / "new" / "both.html").read_bytes()


@pytest.mark.parametrize(
    ("out", "message"), [("results.csv", "must name an .html"), ("run.json/a.html", "Cannot write")]
)
def test_a_bad_destination_is_refused(folder, out, message):
    with pytest.raises((InputError, StorageError), match=message):
        command(folder, "--out", folder / out)


def test_a_file_that_is_not_a_report_is_never_replaced(folder, tmp_path):
    own = tmp_path / "index.html"
    own.write_text("<title>My thesis</title> It uses facebench.")
    with pytest.raises(InputError, match="exists already, and stays"):
        command(folder, "--out", own)
    assert own.read_text() == "<title>My thesis</title> It uses facebench."


def test_a_failed_write_leaves_the_old_report_and_nothing_else(folder, monkeypatch):
    command(folder)
    before = {file: file.read_bytes() for file in folder.iterdir()}

    def full_disk(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(StorageError, match="No space left"):
        command(folder, "--no-thumbnails")
    assert {file: file.read_bytes() for file in folder.iterdir()} == before
