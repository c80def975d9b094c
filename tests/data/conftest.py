import numpy as np
import pytest
from PIL import Image

from bench.data.load import load
from bench.data.options import ReadOptions
from bench.errors import InputError


@pytest.fixture(scope="session")
def orl():
    return load("orl")


@pytest.fixture(scope="session")
def few(orl):
    """Images, labels and file names of four photos each of s1, s2 and s10."""
    rows = [first + photo for first in (0, 10, 90) for photo in (0, 1, 2, 9)]
    return orl.samples[rows], orl.labels[rows], orl.names[rows]


@pytest.fixture(scope="session")
def squares(few):
    return np.ascontiguousarray(few[0][:, 12:52, 3:43])


@pytest.fixture
def read():
    return lambda source, **options: load(source, ReadOptions(**options))


@pytest.fixture
def refusal(read):
    """The message with which a source is refused, which must be one line."""

    def message(source, **options):
        with pytest.raises(InputError) as caught:
            read(source, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return message


@pytest.fixture
def write_images(tmp_path, few):
    """Writes PNG content under the given names; returns the folder."""

    def write(names, images=few[0], folder="faces"):
        for name, image in zip(names, images, strict=False):
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(path, format="PNG")
        return tmp_path / folder

    return write


@pytest.fixture
def write_text(tmp_path):
    def write(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write
