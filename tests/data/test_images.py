"""Folders and archives of image files."""

import io
import shutil
import struct
import tarfile
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image

from bench.data import limits
from bench.data.images.decoding import decode

FOUR = ["a/1.png", "a/2.png", "b/1.png", "b/2.png"]


def decoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return decode(file)


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("L", "PPM"), ("P", "GIF"), ("LA", "PNG"), ("RGBA", "PNG"), ("RGB", "BMP"), ("F", "TIFF")],
)
def test_grey_stays_grey_in_any_mode(few, mode, kind):
    np.testing.assert_array_equal(
        decoded(Image.fromarray(few[0][0]).convert(mode), kind), few[0][0]
    )


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_sixteen_bits_are_scaled_not_clipped(kind):
    image = Image.fromarray(np.array([[0, 257, 1000, 65535]], np.uint16))
    np.testing.assert_allclose(decoded(image, kind), [[0, 1, 1000 / 257, 255]], rtol=1e-6)


def test_transparency_hides_what_is_under_it():
    pixels = np.array([[[200, 100, 50, 255], [200, 100, 50, 0]]], np.uint8)
    assert decoded(Image.fromarray(pixels), "PNG").tolist() == [[[200, 100, 50], [0, 0, 0]]]


def test_exif_rotation_is_applied(few):
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = Image.fromarray(np.rot90(few[0][0]))
    np.testing.assert_array_equal(decoded(sideways, "PNG", exif=exif), few[0][0])


def test_colour_is_kept_as_rgb_and_grey_joins_it(few, write_images, read):
    red = np.dstack([few[0][0], 0 * few[0][0], 0 * few[0][0]])
    folder = write_images(FOUR, [red, *few[0][1:]])
    faces = read(folder)
    np.testing.assert_array_equal(faces.samples[0], red)
    np.testing.assert_array_equal(faces.samples[1, ..., 2], few[0][1])
    grey = read(folder, grey=True).samples[0].astype(int)
    assert np.abs(grey - np.asarray(Image.fromarray(red).convert("L"))).max() <= 1


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        ("subject01.happy subject01.sad subject02.happy subject02.sad", "subject01 subject02"),
        ("Ann_Lee_0001.jpg Ann_Lee_0002.jpg Ann_Ng_0001.jpg Ann_Ng_0003.jpg", "Ann_Lee Ann_Ng"),
        ("Al_Jr._01.jpg Al_Jr._02.jpg B._B._01.jpg B._B._02.jpg", "Al_Jr. B._B."),
        ("007_1.png 007_2.png 7_3.png 7_4.png", "007 7"),
        ("B01_P00A+005E+10.pgm B01_P00A-5E-10.pgm B02_P00A+0E+0.pgm B02_x.pgm", "B01 B02"),
        ("ann1.png ann2.png bob1.png bob2.png", "ann bob"),
        ("ann_glad.png ann_sad.png bob_glad.png bob_sad.png", "ann bob"),
        ("x/y/s2/1.png x/y/s2/2.png x/y/s10/1.png x/y/s10/2.png", "s2 s10"),
        ("Dev/1.png Dev/2.png Zoe/1.png Zoe/2.png", "Dev Zoe"),
        ("a/faces/1.png a/faces/2.png b/faces/1.png b/faces/2.png", "a b"),
    ],
)
def test_the_person_is_found_in_the_path(write_images, read, names, labels):
    faces = read(write_images(names.split()))
    assert faces.people.tolist() == labels.split()
    assert (np.bincount(faces.person).tolist(), faces.columns) == ([2, 2], {})


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("img_1.png img_2.png img_3.png", "single person"),
        ("ann/1.png ann/2.png", "single person"),
        ("01_a_1.png 01_b_1.png 02_a_1.png 02_b_1.png", "for '01_a'"),
        ("f/ann/1.png f/eve/1.png m/bob/1.png", "nested"),
        ("a/1.png b/1.png c.png", "--exclude c.png"),
        ("a_1.png a_2.png b_1.png b_2.png logo.png", "--exclude logo.png"),
        ("train/a/1.png test/b/1.png misc/c/1.png", "'misc/c/1.png'"),
    ],
)
def test_unclear_paths_are_refused(write_images, refusal, names, cause):
    assert cause in refusal(write_images(names.split()))


def test_split_folders(write_images, read):
    faces = read(write_images(["Train/a/1.png", "Train/b/1.png", "test/a/2.png", "val/b/2.png"]))
    assert faces.labels.tolist() == ["a", "b", "a", "b"]
    assert faces.columns["split"].tolist() == ["train", "train", "test", "validation"]


@pytest.mark.parametrize("pattern", [None, r"^(?P<person>-?\d+)_c(?P<cam>\d)"])
def test_reidentification_names(write_images, read, pattern):
    names = [
        "bounding_box_test/-1_c3s1_000401_03.jpg",
        "bounding_box_test/0000_c3s1_000402_03.jpg",
        "bounding_box_test/0002_c1s1_000451_03.jpg",
        "query/0002_c2s1_000301_00.jpg",
    ]
    faces = read(write_images(names), label_pattern=pattern)
    assert faces.labels.tolist() == ["0000", "0002", "0002"]
    assert faces.columns["camera"].tolist() == ["3", "1", "2"]
    assert faces.columns["split"].tolist() == ["gallery", "gallery", "query"]
    assert faces.skipped == ((names[0], "junk"),)


def test_label_pattern(write_images, read, refusal):
    folder = write_images(["f/ann/1.png", "f/eve/2.png", "m/bob/3.png"])
    faces = read(folder, label_pattern=r"(?P<group>\w)/(\w+)/(?P<frame>\d+)")
    assert faces.labels.tolist() == ["ann", "eve", "bob"]
    assert {role: values.tolist() for role, values in faces.columns.items()} == {
        "group": ["f", "f", "m"],
        "frame": [1, 2, 3],
    }
    assert "'m/bob/3.png'" in refusal(folder, label_pattern=r"f/(\w+)")
    assert "'colour'" in refusal(folder, label_pattern=r"(?P<colour>\w)")


def test_clutter_is_counted(write_images, read, refusal):
    extra = ["__MACOSX/a/._1.png", "a/.thumb.png", "a/3.png.bad", "b/odd.png"]
    folder = write_images(FOUR + extra)
    (folder / "README").write_text("Photos")
    (folder / "a" / "loop").symlink_to(folder)
    faces = read(folder, exclude="odd.*")
    assert faces.names.tolist() == FOUR
    assert sorted(name for name, _ in faces.skipped) == sorted([*extra, "README"])
    assert "--exclude 'absent' matches no file" in refusal(folder, exclude=["odd.*", "absent"])


def test_mixed_sizes_name_the_files_and_the_ways_out(few, write_images, read, refusal):
    folder = write_images(FOUR, [*few[0][:3], few[0][3, :50]])
    assert "Scale all with --resize 56x46." in refusal(folder)
    assert "Or leave those out with --exclude b/2.png" in refusal(folder)
    assert read(folder, resize="28x23").samples.shape == (4, 28, 23)
    np.testing.assert_array_equal(read(folder, crop="50x40").samples[0], few[0][0, 3:53, 3:43])
    assert "'b/2.png': --crop reaches outside" in refusal(folder, crop="52x40")


@pytest.mark.parametrize(("name", "kept"), [("b/3.png", 0), ("b/3.png", 300), ("b/3.sad", 300)])
def test_damaged_images_are_named(write_images, read, refusal, name, kept):
    folder = write_images([*FOUR, name])
    (folder / name).write_bytes((folder / name).read_bytes()[:kept])
    assert f"--exclude {name}" in refusal(folder)
    assert len(read(folder, exclude=name)) == 4


def test_empty_folder(tmp_path, refusal):
    assert "no image" in refusal(tmp_path)


@pytest.mark.parametrize("side", [9_000, 60_000])
def test_huge_image_is_refused_from_its_header(write_images, refusal, side):
    folder = write_images(FOUR)
    png = (folder / "a/1.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (folder / "a/1.png").write_bytes(
        png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    )
    assert "'a/1.png': The image is past the limit" in refusal(folder)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
@pytest.mark.parametrize(
    "limit", ["ARCHIVE_MEMBERS", "ARCHIVE_BYTES", "IMAGE_FILE_BYTES", "ARRAY_BYTES"]
)
def test_archive_limits(write_images, tmp_path, monkeypatch, refusal, kind, limit):
    archive = shutil.make_archive(str(tmp_path / "packed"), kind, write_images(FOUR))
    monkeypatch.setattr(limits, limit, 3)
    assert "past the limit" in refusal(archive)


def test_tar_cut_between_files_is_refused(write_images, tmp_path, refusal):
    path = tmp_path / "packed.tar"
    shutil.make_archive(str(tmp_path / "packed"), "tar", write_images(FOUR))
    with tarfile.open(path) as archive:
        last = archive.getmembers()[-1].offset
    path.write_bytes(path.read_bytes()[:last])
    assert "cut short" in refusal(path)


def test_archives_write_nothing(write_images, tmp_path, monkeypatch, read):
    folder = write_images(FOUR)
    with zipfile.ZipFile(folder / "up.zip", "w") as archive:
        for name in FOUR:
            archive.writestr("../out/" + name.replace("/", "\\"), (folder / name).read_bytes())
    monkeypatch.chdir(folder)
    before = set(tmp_path.rglob("*"))
    assert read("up.zip").names.tolist() == FOUR
    assert set(tmp_path.rglob("*")) == before


def test_labels_file_is_joined_by_name(write_images, write_text, read, refusal):
    folder = write_images(["1.jpg", "2.jpg", "10.jpg"])
    labels = write_text("img/10.png 7\nimg/3.png 7\nimg/1.png 007\nimg/2.png 7\n", "ids.txt")
    assert read(folder, labels=labels).labels.tolist() == ["007", "7", "7"]
    assert "'2.jpg'" in refusal(folder, labels=write_text("file,id\n1.jpg,a\n10.jpg,a\n"))
    write_text("file,id\n", "faces/who.csv")
    assert "If 'who.csv' holds the labels" in refusal(folder)
