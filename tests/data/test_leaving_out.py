"""Lists of faces to leave out, and photos in which no face was found."""

import numpy as np
import pytest

from bench.data.load import from_arrays, list_photos

X = np.random.default_rng(0).normal(size=(6, 3))
PEOPLE = ["007", "007", "007", "=b", "=b", "=b"]
NAMES = [f"{row:03}" for row in range(11, 17)]
MANIFEST = """path,person,source,failure,faces_found,score,box_left,box_top,box_right,box_bottom,\
eye_x,eye_y,nose_x,nose_y
crops/1.png,Ann,Ann/1.jpg,,1,1.25,310,122,420,232,15.5,20,23,30
,Ann,Ann/2.jpg,no face found,0,,,,,,,,,
crops/3.png,'-b,'-b/1.jpg,,2,0.5,31,12,42,23,16,21,24,31
,'-b,'-b/2.jpg,cannot be read,0,,,,,,,,,
crops/5.png,'-b,'-b/3.jpg,,1,0.75,30,10,40,20,17,22,25,32
"""


@pytest.fixture
def files(tmp_path):
    np.savez(tmp_path / "named.npz", x=X, labels=PEOPLE, files=NAMES)
    np.savez(tmp_path / "plain.npz", x=X, labels=PEOPLE)
    return tmp_path


@pytest.mark.parametrize(
    ("data", "text", "gone"),
    [
        (
            "named",
            "row,name,person,looks_like,score\r\n4,015,'=b,007,0.9\r\n1,012,007,'=b,0.2\r\n",
            [1, 4],
        ),
        (
            "named",
            "\ufeffSuspects\n\nRow;Name;Person;Score\n4;15;=b;0,9\n;;;\n1;12;7;0,2\n",
            [1, 4],
        ),
        ("named", "name,row\n015,0\n", [4]),
        ("named", "015\n012\n", [1, 4]),
        ("named", "row\n0\n", [0]),
        ("plain", "row,name,person\n4,row 5,'=b\n1,row 2,7\n", [1, 4]),
        ("plain", "row,name,person\n4,,'=b\n", [4]),
        ("plain", "row,name,person\n", []),
    ],
)
def test_listed_faces_are_left_out(files, write_text, read, data, text, gone):
    faces = read(files / f"{data}.npz", leave_out=write_text(text))
    np.testing.assert_array_equal(faces.samples, np.delete(X, gone, axis=0))
    assert faces.source_rows.tolist() == np.delete(np.arange(6), gone).tolist()


@pytest.mark.parametrize(
    ("data", "text", "cause"),
    [
        ("named", "row,name\n1,ann.jpg\n", "Line 2, 'name', names 'ann.jpg'"),
        ("plain", "row,name\n1,ann.jpg\n", "Line 2, 'name', names 'ann.jpg'"),
        ("plain", "row\n6\n", "rows are 0 to 5"),
        ("plain", "row,person\n4,007\n", "but it is '=b'"),
        ("plain", "person,other\na,b\n", "needs a column"),
        ("plain", "row\n0\n1\n2\n3\n4\n5\n", "leaves none"),
    ],
)
def test_a_list_for_other_data_is_refused(files, write_text, refusal, data, text, cause):
    assert cause in refusal(files / f"{data}.npz", leave_out=write_text(text))


def test_arrays_in_memory_take_a_list_too(write_text):
    assert len(from_arrays(X, PEOPLE, leave_out=write_text("row\n2\n"))) == 5


def test_a_manifest_keeps_its_photos_without_a_face(few, write_images, write_text, read):
    folder = write_images(["crops/1.png", "crops/3.png", "crops/5.png", "contact_sheet.png"])
    for source in write_text(MANIFEST, "faces/manifest.csv"), folder:
        faces = read(source)
        np.testing.assert_array_equal(faces.samples, few[0][:3])
        assert (faces.labels.tolist(), faces.warnings) == (["Ann", "-b", "-b"], ())
        assert faces.landmarks[:, 0].tolist() == [[15.5, 20], [16, 21], [17, 22]]
        assert faces.failures == (
            ("Ann/2.jpg", "Ann", "no face found", ""),
            ("-b/2.jpg", "-b", "cannot be read", ""),
        )
    assert len(read(folder, exclude="-b/2.jpg").failures) == 1


def test_photos_are_listed_without_being_decoded(write_images):
    folder = write_images(["a/1.png", "b/1.png", "b/2"])
    (folder / "a/1.png").write_bytes(b"damaged")
    (folder / "notes.txt").write_text("Photos")
    with list_photos(folder) as (draft, files):
        assert (draft.paths, draft.labels.tolist()) == (["a/1.png", "b/1.png", "b/2"], list("abb"))
        with files["a/1.png"]() as file:
            assert file.read() == b"damaged"
