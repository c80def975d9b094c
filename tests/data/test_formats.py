"""File formats against their own specifications, and paths as Windows passes them on."""

import bz2
import io
import json
import shutil
import struct
import tarfile
import unicodedata
import zipfile

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tifffile
from PIL import Image, ImageOps

from bench.data import limits
from bench.data.images.decoding import decode
from bench.data.tables import table_files
from bench.data.tables.table_files import read_table

X = np.random.default_rng(0).normal(size=(4, 5))
PEOPLE = ["NA", "NA", "Zoë", "Zoë"]
FOUR = ["a/1.png", "a/2.png", "b/1.png", "b/2.png"]
NFC, NFD = (unicodedata.normalize(form, "Zoë") for form in ("NFC", "NFD"))
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"


def png(image):
    Image.fromarray(image).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.mark.parametrize(
    ("convert", "how"),
    [
        (lambda x: (x / 255).astype(np.float32), {}),
        (lambda x: x / 255, {}),
        (lambda x: x.astype(np.float32), {}),
        (lambda x: np.dstack([x / 255] * 3).astype(np.float32), {"photometric": "rgb"}),
        (lambda x: np.stack([x / 255] * 3), {"photometric": "rgb", "planarconfig": "separate"}),
        (lambda x: 255 - x, {"photometric": "miniswhite"}),
        (lambda x: 65535 - x.astype(np.uint16) * 257, {"photometric": "miniswhite"}),
        (
            lambda x: 65535 - x.astype(np.uint16) * 257,
            {"photometric": "miniswhite", "byteorder": ">"},
        ),
        (lambda x: (1 - x / 255).astype(np.float32), {"photometric": "miniswhite"}),
        (lambda x: np.rot90(x), {"extratags": [(274, "H", 1, 6)]}),
    ],
)
def test_a_tiff_among_other_images(few, write_images, read, convert, how):
    folder = write_images(FOUR[:3])
    tifffile.imwrite(folder / "b/2.tif", convert(few[0][3]), **how)
    np.testing.assert_array_equal(read(folder).samples, few[0][:4], strict=True)


def test_pages_are_refused_but_a_preview_is_no_page(few, write_images, read, refusal):
    folder = write_images(FOUR[:3])
    tifffile.imwrite(folder / "b/2.tif", few[0][3:5], photometric="minisblack")
    assert "2 pages" in refusal(folder)
    with tifffile.TiffWriter(folder / "b/2.tif") as tiff:
        tiff.write(few[0][3])
        tiff.write(few[0][3, ::4, ::4], subfiletype=1)
    np.testing.assert_array_equal(read(folder).samples, few[0][:4])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_mistyped_exif_tag_is_no_damage(few, orientation):
    def jpeg(*entries):
        tags = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
        exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + tags + bytes(4)
        Image.fromarray(few[0][0]).save(file := io.BytesIO(), "JPEG", exif=exif)
        return file

    turned = (0x0112, 3, 1, struct.pack("<I", orientation))
    expected = ImageOps.exif_transpose(Image.open(jpeg(turned)))
    resolution_as_text = (0x011A, 2, 3, b"72\0\0")
    np.testing.assert_array_equal(decode(jpeg(turned, resolution_as_text)), expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC"), (POINTER.encode(), "Git LFS")],
)
def test_what_is_no_readable_image_is_named(write_images, refusal, content, cause):
    folder = write_images(FOUR)
    (folder / "b/2.png").write_bytes(content)
    message = refusal(folder)
    assert cause in message
    assert "damaged" not in message


@pytest.mark.parametrize("name", ["x.npz", "x.csv", "x.zip", "x.pt"])
def test_a_pointer_is_named(write_text, refusal, name):
    assert "git lfs pull" in refusal(write_text(POINTER, name))


def test_bz2(write_images, tmp_path, read, refusal):
    with tarfile.open(tmp_path / "packed", "w:bz2", compresslevel=1) as archive:
        archive.add(write_images(FOUR), "faces")
    assert read(tmp_path / "packed").names.tolist() == FOUR
    (tmp_path / "x.csv.bz2").write_bytes(bz2.compress(b"label,a,b\n" * 99))
    assert "compressed with bz2" in refusal(tmp_path / "x.csv.bz2")


def test_zip_names_in_utf8_without_the_flag(few, tmp_path, read):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, image in zip(["ZoQQ/1.png", "ZoQQ/2.png", "b/1.png"], few[0], strict=False):
            archive.writestr(name, png(image))
    (tmp_path / "x.zip").write_bytes(content.getvalue().replace(b"ZoQQ/", f"{NFC}/".encode()))
    assert read(tmp_path / "x.zip").people.tolist() == [NFC, "b"]


@pytest.mark.parametrize("layout", ["{}/1.png", "{}_1.png", "{}1_left.png"])
def test_both_spellings_of_an_accent_are_one_person(few, tmp_path, read, layout):
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        for name, image in zip([NFC, NFD, "b"], few[0], strict=False):
            archive.writestr(layout.format(name), png(image))
    assert np.bincount(read(tmp_path / "x.zip").person).tolist() == [2, 1]


def test_a_list_finds_files_in_either_spelling(write_images, write_text, read):
    folder = write_images([f"{NFD}.png", "b.png"])
    table = write_text(f"path,person\nfaces/{NFC}.png,NA\nfaces/b.png,None\n")
    assert (
        read(table).labels.tolist() == read(folder, labels=table).labels.tolist() == ["NA", "None"]
    )


@pytest.mark.parametrize("name", ["x.h5", "x.data"])
def test_hdf5_with_a_user_block_and_empty_datasets(tmp_path, read, name):
    with h5py.File(tmp_path / name, "w", userblock_size=1024) as file:
        file["x"], file["who"] = X, np.array(PEOPLE, h5py.string_dtype())
        file["null"], file["none"] = h5py.Empty("f"), np.empty((0, 3))
        file["no_text"] = h5py.Empty(h5py.string_dtype())
    with (tmp_path / name).open("r+b") as file:
        file.write(b"Notes on this file\n")
    assert read(tmp_path / name).labels.tolist() == PEOPLE


def test_hdf5_with_a_group_for_each_person(few, tmp_path, read):
    with (
        h5py.File(tmp_path / "photos.h5", "w") as photos,
        h5py.File(tmp_path / "x.h5", "w") as file,
    ):
        for row, person in enumerate(PEOPLE):
            photos[f"{person}/{row}"] = few[0][row]
        file["NA/embeddings"], file["Zoë/embeddings"] = X[:2], X[2:]
    for name, samples in ("photos.h5", few[0][:4]), ("x.h5", X):
        faces = read(tmp_path / name)
        np.testing.assert_array_equal(faces.samples, samples)
        assert faces.labels.tolist() == PEOPLE


def test_hdf5_is_measured_before_any_of_it_is_read(tmp_path, monkeypatch, refusal):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        for name in "ab":
            file.create_dataset(name, (3, 2**27), "f8", chunks=(1, 2**10))
    with h5py.File(tmp_path / "text.h5", "w") as file:
        file.create_dataset("a", (2**28,), h5py.string_dtype(), chunks=(2**10,))
    monkeypatch.setattr(h5py.Dataset, "__getitem__", None)
    assert "past the limit" in refusal(tmp_path / "x.h5")
    assert "past the limit" in refusal(tmp_path / "text.h5")


@pytest.mark.parametrize(
    "wrap", [lambda c: c, lambda c: [[cell] for cell in c], lambda c: [{"a": cell} for cell in c]]
)
def test_parquet_is_measured_before_its_dictionary_is_unpacked(
    tmp_path, monkeypatch, refusal, wrap
):
    table = pa.table({"note": wrap(["x" * 10_000] * 500), "label": ["a", "b"] * 250})
    pq.write_table(table, tmp_path / "x.parquet", store_schema=False)
    monkeypatch.setattr(limits, "ARRAY_BYTES", 2**20)
    monkeypatch.setattr(pq.ParquetFile, "read", None)
    assert "past the limit" in refusal(tmp_path / "x.parquet")


def test_parquet_structs_and_other_types(tmp_path, read):
    faces = [{"embedding": x, "box": {"x": 1, "y": 2, "w": 3, "h": 4}} for x in X.tolist()]
    others = {
        "meta": [{"person": person, "tags": ["a"]} for person in PEOPLE],
        "detections": [[{"score": 0.5}]] * 4,
        "seen": pa.array([1, 1, 2, 3], pa.timestamp("s")),
        "checked": [True, None, False, True],
        "hash": [b"\xff\1", b"\xff\2"] * 2,
        "extra": pa.array([[("a", 1)]] * 4, pa.map_(pa.string(), pa.int8())),
    }
    pq.write_table(pa.table({"face": faces, **others}), tmp_path / "x.parquet", row_group_size=3)
    found = read(tmp_path / "x.parquet")
    np.testing.assert_array_equal(found.samples, X)
    assert found.labels.tolist() == PEOPLE


def test_hugging_face_parquet_keeps_class_names_and_file_names(few, tmp_path, read):
    images = [{"bytes": png(image), "path": f"{row}.png"} for row, image in enumerate(few[0][:4])]
    features = {
        "image": {"_type": "Image"},
        "label": {"names": ["Zoë", "NA"], "_type": "ClassLabel"},
    }
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pa.table({"image": images, "label": [1, 1, 0, 0]}, metadata=metadata)
    pq.write_table(table, tmp_path / "x.parquet")
    faces = read(tmp_path / "x.parquet")
    np.testing.assert_array_equal(faces.samples, few[0][:4])
    assert (faces.labels.tolist(), faces.names[3]) == (PEOPLE, "3.png")


def test_a_table_in_many_blocks(write_text, monkeypatch, read, refusal):
    monkeypatch.setattr(table_files, "_BLOCK_BYTES", 1000)
    wide = np.random.default_rng(0).normal(size=(100, 40)).round(3)
    lines = [",".join([f"00{row % 5}", *map(str, values)]) for row, values in enumerate(wide)]
    lines[90] = lines[90].replace("-", "−")
    faces = read(write_text("\n".join(lines)))
    np.testing.assert_array_equal(faces.samples, wide)
    assert faces.people.tolist() == ["000", "001", "002", "003", "004"]
    lines[70] = ",".join(["001", *["1.5"] * 20, "oops", *["1.5"] * 19])
    assert "Line 141, column 22, holds 'oops'" in refusal(write_text("\n\n".join(lines)))


def test_rows_of_any_table(write_text):
    columns, _ = read_table(
        write_text("Pairs\r\n\r\nName 1;Name 2;Same\r\nann; 007 ;yes\r\n;;\r\nbo;al;no\r\n")
    )
    assert [column.name for column in columns] == ["Name 1", "Name 2", "Same"]
    assert columns[0].place(1) == "Line 6, 'Name 1',"
    assert [c.cells.to_pylist() for c in columns] == [["ann", "bo"], ["007", "al"], ["yes", "no"]]


def test_paths_that_no_shell_has_expanded(write_text, tmp_path, monkeypatch, read, refusal):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    np.save(tmp_path / "x[1].npy", X)
    write_text("\n".join(PEOPLE), "who.txt")
    for path in "~/x[1].npy", "~/x*.npy", "$HOME/*.npy":
        assert read(path, labels="~/*.txt").labels.tolist() == PEOPLE
    shutil.copy(tmp_path / "x[1].npy", tmp_path / "x2.npy")
    assert "matches 'x2.npy', 'x[1].npy'" in refusal("~/x*.npy")
