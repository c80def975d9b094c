"""Whatever happens to a writer, the folder ends with one whole set of files and loses none."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import bench.publishing
from bench.errors import InputError
from bench.publishing import check_file, check_folder, publishing, write_file

NAMES = ("a", "b")
# Loads the two modules without the package, whose import would take most of the test's time.
KILLED = """
import os, pathlib, signal, sys, types
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
package, folder, renames, number = sys.argv[1:]
sys.modules["bench"] = types.ModuleType("bench")
sys.modules["bench"].__path__ = [package]
from bench.publishing import publishing

replace, done = pathlib.Path.replace, []
def last(source, target):
    replace(source, target)
    done.append(source)
    if len(done) == int(renames):
        os.kill(os.getpid(), int(number))
pathlib.Path.replace = last
with publishing(pathlib.Path(folder)) as draft:
    for name in "ab":
        (draft / name).write_text("killed")
"""


def publish(folder, text):
    with publishing(folder) as draft:
        for name in NAMES:
            (draft / name).write_text(text)


def sets_in(folder):
    """The text of each set, the folder's own first. Each must be whole, with nothing left over."""
    assert {path.name for path in folder.iterdir()} <= {*NAMES, "earlier"}
    found = [
        {(place / name).read_text() for name in NAMES}
        for place in (folder, *sorted(folder.glob("earlier/*")))
    ]
    return [text for [text] in found]


def test_writers_at_once_lose_nothing(tmp_path):
    texts = [str(n) for n in range(12)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(publish, [tmp_path] * len(texts), texts))
    assert sorted(sets_in(tmp_path)) == sorted(texts)


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("renames", [1, 2, 3, 4])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_an_interruption_among_the_renames_does_not_block_the_rerun(tmp_path, name, renames):
    folder, number = tmp_path / "out", getattr(signal, name)
    publish(folder, "first")
    words = [Path(bench.publishing.__file__).parent, folder, renames, int(number)]
    ended = subprocess.run([sys.executable, "-c", KILLED, *map(str, words)], capture_output=True)
    assert ended.returncode == -number
    if name != "SIGKILL":
        assert sets_in(folder) == ["first"]
    publish(folder, "again")
    assert sorted(sets_in(folder)) == ["again", "first", *["killed"] * (name == "SIGKILL")]


def test_one_file_replaces_only_what_is_replaceable(tmp_path):
    path = tmp_path / "new" / "page"
    write_file(path, b"first")
    for replaceable in (None, lambda path: False):
        with pytest.raises(InputError, match="exists already"):
            write_file(path, b"second", replaceable)
    assert path.read_bytes() == b"first"
    write_file(path, b"third", lambda path: True)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"third"]


def test_an_input_is_refused_under_any_name(tmp_path):
    (tmp_path / "a").mkdir()
    (photo := tmp_path / "a" / "photo").write_text("mine")
    (link := tmp_path / "link").hardlink_to(photo)
    with pytest.raises(InputError, match="its own input"):
        check_file(link, lambda path: True, [photo])
    with pytest.raises(InputError, match="its own input"):
        check_folder(tmp_path, NAMES, [photo])


def test_a_place_that_cannot_be_written_is_found_beforehand(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"):
        check_folder(tmp_path / "file" / "out", NAMES)
