"""The reading flags and the inspect command."""

import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from bench import inspect as summary
from bench.api.inputs import DataInputs, read_options
from bench.cli.data import inspect
from bench.cli.options import with_inputs, words
from bench.data.load import from_arrays
from bench.data.options import ReadOptions
from bench.errors import InputError


def invoke(command, *words):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).output


def test_every_option_survives_the_command_line():
    examples = {
        "--image-size 56x46 --pixel-order rows --crop 1,2,3,4 --no-header": ReadOptions(
            image_size=(56, 46), pixel_order="rows", crop=(1, 2, 3, 4), header=False
        ),
        "--vectors --resize 9x8 --grey --labels who --exclude -1_* --exclude b": ReadOptions(
            vectors=True, resize="9x8", grey=True, labels="who", exclude=["-1_*", "b"]
        ),
        "--label-pattern (a)b --variable X --faces-in columns --ignore age": ReadOptions(
            label_pattern="(a)b", variable="X", faces_in="columns", ignore="age"
        ),
        "--aligned --column pair=1,2 --column same=3 --match-case": ReadOptions(
            aligned=True, column={"pair": [1, 2], "same": 3}, match_case=True
        ),
        "--crop 4x5 --header --encoding cp1252 --distractors crowd": ReadOptions(
            header=True, encoding="cp1252", distractors="crowd", crop="4x5"
        ),
        "--features e* --features 3-9 --group age --leave-out a.csv --skip-incomplete": ReadOptions(
            features=["e*", "3-9"], group="age", leave_out="a.csv", skip_incomplete=True
        ),
    }
    received = []
    for typed, options in examples.items():
        invoke(with_inputs(DataInputs)(lambda inputs: received.append(inputs)), *typed.split())
        assert read_options(received[-1].reading) == options
        assert " ".join(words(received[-1], received[-1].given())) == typed
    for field in (field for field in fields(ReadOptions) if field.name in DataInputs.reads):
        assert any(getattr(options, field.name) != field.default for options in examples.values())


@pytest.mark.parametrize(
    "option",
    [
        {"image_size": "56"},
        {"resize": (0, 4)},
        {"resize": "100000x100000"},
        {"crop": "5,5,1,1"},
        {"label_pattern": "("},
        {"encoding": "runes"},
        {"faces_in": "heaps"},
    ],
)
def test_bad_options_name_their_flag(option):
    with pytest.raises(InputError, match="--" + next(iter(option)).replace("_", "-")):
        ReadOptions(**option)


def test_inspect(few, write_images, tmp_path, monkeypatch):
    names = ["[red]a/1.png", "[red]a/2.png", ":smile:/1.png", "b/.hidden.png"]
    folder = write_images(names, few[0][[0, 1, 0, 2]])
    monkeypatch.chdir(tmp_path)
    output = invoke(inspect, folder)
    assert "3 faces of 2 people, 56x46 grey images" in output
    assert "':smile:/1.png', '[red]a/1.png' (labelled as different people)" in output
    assert "Person: the folders ':smile:', '[red]a' (" in output
    assert "1 file, hidden or system file" in output
    with Image.open("reports/faces-contact-sheet.png") as sheet:
        pixels = np.asarray(sheet)[..., 0]
    windows = np.lib.stride_tricks.sliding_window_view(pixels[58:114], (56, 46))
    assert (windows == few[0][1]).all(axis=(2, 3)).any()
    assert "no contact sheet" in invoke(inspect, "iris")


def test_summary():
    faces = from_arrays([[1], [1], [2]], ["s10", "s2", "s2"], split=["train", "query", "train"])
    assert summary(faces).to_dict("list") == {
        "person": ["s2", "s10"],
        "photos": [2, 1],
        "duplicated": [1, 1],
        "query": [1, 0],
        "train": [1, 1],
    }


def test_the_commands_import_nothing_heavy():
    code = "import sys, bench.cli.data; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert {b"numba", b"sklearn", b"pandas", b"cvxpy", b"pyarrow"}.isdisjoint(modules.split())
