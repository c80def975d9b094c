"""Reading large data: the peak memory of the whole process, over the size of what it reads."""

import io
import os
from itertools import chain

import numpy as np
import pytest
from PIL import Image

import bench

pytestmark = pytest.mark.benchmark(group="Reading")

LOAD = "import sys, bench; print(bench.load(sys.argv[1]).samples.nbytes)"


@pytest.fixture
def read_csv(timed, python, target, tmp_path):
    """Reads a file of these lines, and gives the size of the array that it held."""

    def read(what, lines):
        path = tmp_path / "faces.csv"
        with path.open("w") as file:
            file.writelines(lines)
        size = path.stat().st_size / 1e6
        _, done = timed(f"A {size:.0f} MB CSV file of {what}", lambda: python("-c", LOAD, path))
        path.unlink()
        target(done.peak_mb / size, "× the file's size in memory", at_most=2.5)
        return int(done.stdout)

    return read


def test_colour_jpegs(sized, timed, python, target, tmp_path):
    random = np.random.default_rng(0)
    small = Image.fromarray(random.integers(0, 256, (25, 25, 3), np.uint8))
    small.resize((250, 250)).save(tmp_path / "photo.jpg")
    for photo in range(sized(5000)):
        path = tmp_path / "faces" / f"p{photo // 10}" / f"{photo}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        os.link(tmp_path / "photo.jpg", path)
    _, done = timed("5,000 colour JPEG files", lambda: python("-c", LOAD, tmp_path / "faces"))
    target(done.peak_mb * 1e6 / int(done.stdout), "× their pixels in memory", at_most=1.5)


@pytest.mark.parametrize("layout", ["columns", "lists", "columns with decimal commas"])
def test_a_csv_of_embeddings(layout, sized, read_csv):
    values, faces = np.random.default_rng(0).normal(size=(1000, 512)), sized(100_000)
    np.savetxt(text := io.StringIO(), values, fmt="%.8f", delimiter=",")
    rows, header = text.getvalue().splitlines(), ",".join(f"e{n}" for n in range(512))
    if layout == "lists":
        rows, header = [f'"[{row}]"' for row in rows], "embedding"
    marks = str.maketrans(",.", ";," if "commas" in layout else ",.")
    header, *rows = (f",{row}\n".translate(marks) for row in [header, *rows])
    lines = (f"p{row // 10}{rows[row % 1000]}" for row in range(faces))
    assert read_csv(f"embeddings in {layout}", chain([f"person{header}"], lines)) == faces * 512 * 8


def test_a_csv_of_pixels(sized, read_csv):
    squares, faces = bench.load("orl").samples[:, 5:51].reshape(400, -1), sized(50_000)
    rows = [",".join(map(str, square)) for square in squares.tolist()]
    lines = (f"p{row // 10},{rows[row % 400]}\n" for row in range(faces))
    assert read_csv("pixels", lines) == faces * 46 * 46
