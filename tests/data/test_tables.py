"""Tables of features or pixels, manifests, and labels files."""

import numpy as np
import pandas as pd
import pytest

X = np.random.default_rng(0).normal(size=(6, 4)).round(3)
PEOPLE = ["007", "007", "7", "7", "Zoë Ng", "Zoë Ng"]
IDS = [16777216, 16777216, 16777217, 16777217, 2**60 + 1, 2**60 + 1]
FEATURES = pd.DataFrame(X, columns=["e0", "e1", "e2", "e3"])
TABLE = FEATURES.assign(identity=PEOPLE)[["identity", *FEATURES]]
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, _, BODY = CLEAN.partition("\n")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,,,\n"),
        CLEAN.replace("-", "−"),
        CLEAN.replace("ë N", "e\u0308\xa0N", 1),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        TABLE.to_csv(index=False, decimal=","),
        f"{HEADER.upper()}\n{BODY}",
        f"Faces, week 3\n\n{CLEAN}",
        f"Faces,,,,\n,,,,\n{CLEAN}",
        f"Faces\n{BODY}",
        f"# a\n# name, b, c, d\n{CLEAN}",
        "Faces, 1, 2, 3, 4\n" + BODY.replace(",", "\t").replace(".", ","),
        f"who is it,a,b,c,d\n{BODY}",
        BODY,
        TABLE.to_csv(),
        TABLE.to_csv(header=False),
        TABLE.set_axis([40, 3, 17, 9, 21, 5]).to_csv(header=False),
        TABLE.to_csv(index_label="Unnamed: 0"),
        TABLE.to_csv(index_label="id"),
        TABLE.to_csv(index_label=False),
        TABLE.assign(file=[f"{row}.jpg" for row in range(6)]).to_csv(index=False),
        TABLE[TABLE.columns[::-1]].to_csv(index=False),
        pd.DataFrame(X).assign(label=PEOPLE).to_csv(),
        pd.DataFrame({"name": PEOPLE, "embedding": X.tolist()}).to_csv(index=False),
        pd.DataFrame({"name": PEOPLE, "v": [np.array2string(x, 20) for x in X]}).to_csv(),
    ],
)
def test_every_spelling_gives_the_same_faces(write_text, read, text):
    faces = read(write_text(text))
    np.testing.assert_array_equal(faces.samples, X)
    assert faces.labels.tolist() == PEOPLE
    assert (len(faces.people), faces.warnings) == (3, ())


@pytest.mark.parametrize("position", [0, 4])
@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("index", [False, True])
def test_numeric_labels_at_either_edge(write_text, read, position, header, index):
    table = pd.DataFrame(X)
    table.insert(position, "ids", IDS)
    faces = read(write_text(table.set_axis(range(5), axis=1).to_csv(header=header, index=index)))
    np.testing.assert_array_equal(faces.samples, X)
    assert faces.labels.tolist() == list(map(str, IDS))


@pytest.mark.parametrize("position", [0, 1600])
@pytest.mark.parametrize("style", [{}, {"fmt": "%4d"}, {"fmt": "%d", "delimiter": ","}])
def test_bare_pixel_table(tmp_path, squares, read, position, style):
    labels = np.repeat([1, 2, 3], 4)
    rows = np.insert(squares.reshape(12, -1), position, labels, axis=1)
    np.savetxt(tmp_path / "pixels.txt", rows, **style)
    faces = read(tmp_path / "pixels.txt")
    np.testing.assert_array_equal(faces.samples, squares, strict=True)
    assert faces.labels.tolist() == list(map(str, labels))


def test_decimal_commas_under_a_header_of_numbers(write_text, read):
    table = pd.DataFrame(X).assign(person=PEOPLE)[[*range(4), "person"]]
    table.insert(0, "uid", [9, 4, 7, 1, 3, 8])
    faces = read(write_text(table.to_csv(sep=";", decimal=",", index=False)))
    np.testing.assert_array_equal(faces.samples, X)


def test_pixels_without_labels_are_refused(tmp_path, orl, refusal):
    np.savetxt(tmp_path / "pixels.csv", orl.samples[:40, 0], fmt="%d", delimiter=",")
    assert "--labels" in refusal(tmp_path / "pixels.csv")


def test_other_numbers_never_become_features_silently(write_text, read, refusal):
    faces = read(write_text(TABLE.assign(age=[30, 30, 41, 41, 25, 26]).to_csv(index=False)))
    np.testing.assert_array_equal(faces.samples, X)
    assert faces.reading[-1].startswith("Not used: 'age'")
    table = FEATURES.assign(a=[1, 2] * 3)
    table.insert(0, "b", IDS)
    path = write_text(table.to_csv(index=False, header=False))
    assert "column 1, column 6. Pick one: --labels 1, or --labels 6" in refusal(path)
    assert "column 6 may or may not be among the features" in refusal(path, labels="1")
    np.testing.assert_array_equal(read(path, labels=1, ignore=6).samples, X)


def test_named_features_are_all_kept(write_text, read, refusal):
    table = pd.DataFrame(X, columns=["x", "y", "z", "sample"]).assign(label=PEOPLE)
    faces = read(write_text(table.set_axis([0, 1, 2] * 2).to_csv()))
    np.testing.assert_array_equal(faces.samples, X)
    points = table.set_axis(["x1", "y1", "x2", "y2", "label"], axis=1)
    np.testing.assert_array_equal(read(write_text(points.to_csv())).samples, X)
    broken = table.assign(z=["1", "2", "3", "4", "lost", "lost"])
    assert "Line 6, 'z', holds 'lost'" in refusal(write_text(broken.to_csv()))


def test_two_label_columns(write_text, read, refusal):
    path = write_text(TABLE.assign(label=[0, 1] * 3).to_csv(index=False))
    assert "'identity', 'label'" in refusal(path)
    faces = read(path, labels="LABEL")
    assert (faces.people.tolist(), faces.samples.shape) == (["0", "1"], (6, 4))
    assert "Did you mean 'identity'?" in refusal(path, labels="identty")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n,,\n", "empty"),
        (HEADER, "no rows"),
        (CLEAN + "7,1,2\n", "Line 8 has 3 cells"),
        (CLEAN + "7,1,2,3,4,5\n", "Line 8 has 6 cells"),
        (f"7,0.5\n{BODY}", "Line 1 has 2 cells"),
        (CLEAN + "\n7,1,NaN,3,4\n", "Line 9, 'e1', holds 'NaN'"),
        (CLEAN + "7,1,,3,4\n", "Line 8, 'e1', is empty"),
        (f"7,1,oops,3,4\n{BODY}", "Line 1, column 3, holds 'oops'"),
        (CLEAN + ",1,2,3,4\n", "Line 8, 'identity', has no label"),
        (CLEAN + "Total,1,2,3,4\n", "summary"),
        (CLEAN + '7,"1,5",2,3,4\n', "one decimal mark"),
        ("label;a;b\nx;1,234;5\ny;12;7\n", "decimals or thousands"),
        ('a,b,label\n1.5,2,x\n2.5,2,"y\n3.5,2,y\n', "never closed"),
        ("label,a,b\nx,1,2\nx,3,4\n", "single person"),
        ('label,v\nx,"[1,2,3,4]"\ny,"[1,2,3,4]"\ny,"[1,2,3]"\n', "Line 4, 'v', has 3 values"),
        (FEATURES.to_csv(), "--labels"),
        (TABLE.assign(split=[0, 1, 2] * 2).to_csv(), "takes only train"),
        ("ann,0.1;0.2;0.3;0.4\nann,0.5;0.2;0.1;0.4\nbo,0.2;0.2;0.3;0.1\n", "two different marks"),
        ("Some notes\nabout faces\n", "neither"),
    ],
)
def test_bad_tables(write_text, refusal, text, cause):
    assert cause in refusal(write_text(text))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named_not_guessed(write_text, read, refusal, encoding):
    path = write_text(CLEAN, encoding=encoding)
    assert "--encoding" in refusal(path)
    assert read(path, encoding=encoding).labels.tolist() == PEOPLE


def test_labels_stay_text(write_text, read):
    labels = ["NA", "=1+1", "1.10", "1.1", "ann", "Ann"]
    path = write_text(TABLE.assign(identity=labels).to_csv(index=False))
    assert read(path, match_case=True).labels.tolist() == labels
    assert read(path).labels.tolist() == [*labels[:4], "Ann", "Ann"]
    assert len(read(path).warnings) == 2


def test_parquet(tmp_path, read, refusal):
    path = tmp_path / "table.parquet"
    rows = X.astype(np.float32)
    wide = pd.DataFrame(rows, columns=list("abcd")).assign(pid=IDS).set_axis([9, 4, 7, 1, 3, 8])
    lists = pd.DataFrame({"embedding": list(rows), "who": pd.Categorical(PEOPLE), "score": X[:, 0]})
    for table, labels in (wide, IDS), (lists, PEOPLE):
        table.to_parquet(path)
        faces = read(path)
        np.testing.assert_array_equal(faces.samples, rows, strict=True)
        assert faces.labels.tolist() == list(map(str, labels))
    lists.assign(who=[None, *PEOPLE[1:]]).to_parquet(path)
    assert "Row 1, 'who', has no label" in refusal(path)
    path.write_bytes(path.read_bytes()[:-30])
    assert "cut short" in refusal(path)


def test_manifest_columns(few, write_images, write_text, read):
    write_images(["1.png", "2.png", "3.png"])
    path = write_text(
        "File Name;Subject;Split;Track;Frame;Group;age;left_eye_x;left_eye_y;noseX;noseY\n"
        "faces\\3.png;a;Training;t1;10;x;30;10,5;20;23;30\n"
        "faces/1.png;b;probe;t2;2;;41;11;21;24;31\n"
        "faces/2.png;b;GALLERY;t3;3;y;41;12;22;25;32\n"
    )
    faces = read(path)
    np.testing.assert_array_equal(faces.samples, few[0][[2, 0, 1]])
    assert {role: values.tolist() for role, values in faces.columns.items()} == {
        "split": ["train", "query", "gallery"],
        "camera": ["t1", "t2", "t3"],
        "frame": [10, 2, 3],
        "group": ["x", "", "y"],
    }
    assert faces.landmarks[0].tolist() == [[10.5, 20], [23, 30]]
    assert "Not used: 'age' (neither the faces nor the person)." in faces.reading
    fewer = read(path, exclude="1.png")
    assert (fewer.columns["frame"].tolist(), len(fewer.samples)) == ([10, 3], 2)


@pytest.mark.parametrize("framing", [{"crop": "40x30"}, {"crop": "4,8,44,48", "resize": "80x20"}])
def test_landmarks_follow_crop_and_resize(write_images, write_text, read, framing):
    rows, columns = np.mgrid[:56, :46]
    spot = (255 * np.exp(-((columns - 20) ** 2 + (rows - 30) ** 2) / 8)).astype(np.uint8)
    write_images(["1.png"], [spot])
    text = "path,label,x1,y1,x2,y2\nfaces/1.png,a,20,30,9,9\nfaces/1.png,b,20,30,9,9\n"
    faces = read(write_text(text), **framing)
    image = faces.samples[0].astype(float)
    centre = [np.sum(axis * image) / image.sum() for axis in np.indices(image.shape)[::-1]]
    np.testing.assert_allclose(faces.landmarks[0, 0], centre, atol=0.05)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("faces/a/1.png 0\nfaces/b/1.png 1\nfaces/b/2.png 1\n", "011"),
        ("faces/a/1.png;x\nfaces/b/1.png;y\nfaces/b/2.png;y\n", "xyy"),
        ("where,kind\nfaces/a/1.png,x\nfaces/b/1.png,y\nfaces/b/2.png,y\n", "xyy"),
        ("faces/a/1.png\nfaces/b/1.png\nfaces/b/2.png\n", "abb"),
    ],
)
def test_plain_manifests(write_images, write_text, read, refusal, text, labels):
    folder = write_images(["a/1.png", "b/1.png", "b/2.png"])
    assert read(write_text(text)).labels.tolist() == list(labels)
    (folder / "b/2.png").unlink()
    assert "Cannot find 1 listed file: 'faces/b/2.png'" in refusal(write_text(text))


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(PEOPLE),
        "Identity\r\n" + "\r\n".join(PEOPLE) + "\r\n\r\n",
        ",".join(PEOPLE),
        pd.Series(PEOPLE).to_csv(),
        pd.DataFrame({"camera": [1, 2] * 3, "person": PEOPLE}).to_csv(sep=";"),
    ],
)
def test_labels_files(tmp_path, write_text, read, text):
    np.save(tmp_path / "x.npy", X)
    assert read(tmp_path / "x.npy", labels=write_text(text)).labels.tolist() == PEOPLE


def test_one_hot_labels_file(tmp_path, write_text, read):
    np.save(tmp_path / "x.npy", X)
    labels = write_text(pd.get_dummies(list("bbaacc"), dtype=int).to_csv(index=False))
    assert read(tmp_path / "x.npy", labels=labels).labels.tolist() == list("bbaacc")


def test_bad_labels_files(tmp_path, write_text, refusal):
    path = tmp_path / "x.npy"
    np.save(path, X)
    assert "--labels FILE" in refusal(path)
    assert "does not exist" in refusal(path, labels="absent.txt")
    assert "has 7 labels" in refusal(path, labels=write_text("\n".join("aabbccc")))
    assert "--column person=" in refusal(path, labels=write_text("camera\n" + "1\n2\n" * 3))
    assert "has 2 labels" in refusal(write_text(CLEAN), labels=write_text("a\nb\n", "y.txt"))


def test_cells_that_span_more_lines_than_are_sniffed(write_text, read):
    long = np.random.default_rng(0).normal(size=(6, 400)).round(3)
    table = pd.DataFrame({"embedding": map(repr, long), "person": PEOPLE})
    faces = read(write_text("Faces\n" + table.to_csv(sep=";", index=False)))
    np.testing.assert_array_equal(faces.samples, long)
