"""Each column, variable and folder gets its role, or reading stops with advice that works."""

import base64
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

from bench.data.load import load

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(24, 12)).round(4)
WHO = np.repeat([f"p{person:02}" for person in range(1, 7)], 4)
NUMBERS = np.repeat(np.arange(101, 107), 4)
PATHS = [f"db/{person}/{row % 4}.jpg" for row, person in enumerate(WHO)]
SERIES = pd.DataFrame(X).add_prefix("e")
NAMED = SERIES.set_axis(
    [f"{a}_{b}" for a in ("eye", "nose", "jaw") for b in ("width", "angle", "ratio", "area")],
    axis=1,
)
LISTS = pd.DataFrame({"embedding": X.tolist()})
BOX = dict(
    zip(["left", "top", "right", "bottom"], RANDOM.integers(0, 9, (4, 24)) * 30, strict=True)
)
POINTS = {f"{axis}{n}": RANDOM.uniform(5, 40, 24) for n in range(1, 6) for axis in "xy"}
SEX = np.array(list("fm") * 12)
NOISE = RANDOM.random((12, 24)).round(3)
SHUFFLED = RANDOM.permutation(24)


def is_right(faces, samples=X, people=WHO):
    pairs = set(zip(faces.labels, people, strict=True))
    same_people = len(pairs) == len(set(people)) == len(faces.people)
    return (
        same_people and faces.samples.shape == samples.shape and np.allclose(faces.samples, samples)
    )


def advice(message, flag):
    """Each run of this flag in a message, as the values that a shell would pass on."""
    runs = re.findall(rf"(?:{flag} (?:'[^']*'|\S*[^\s.,]) ?)+", message)
    return [shlex.split(run)[1::2] for run in runs if not run.startswith(f"{flag} NAME")]


@pytest.fixture
def csv(write_text):
    return lambda table, name="table.csv", **how: write_text(
        table.to_csv(**{"index": False} | how), name
    )


@pytest.mark.parametrize(
    "spell",
    [
        lambda x: "[" + ", ".join(f"np.float32({v})" for v in x) + "]",
        lambda x: repr(x.astype(np.float32)),
        lambda x: f"tensor([{x.tolist()}], device='cuda:0', grad_fn=<DivBackward0>)",
        lambda x: f"tf.Tensor({x}, shape=(12,), dtype=float32)",
        lambda x: "{" + ",".join(map(str, x)) + "}",
        lambda x: f"c{tuple(x.tolist())}",
        lambda x: ";".join(map(str, x)),
        lambda x: "|".join(map(str, x)),
        lambda x: ",".join(map(str, x)),
        lambda x: "; ".join(map(str, x)).replace(".", ","),
        lambda x: " ".join(map(str, x)).replace(".", ","),
    ],
)
@pytest.mark.parametrize("separator", ",\t")
def test_a_list_in_a_cell_is_scored_and_not_the_box_beside_it(csv, read, spell, separator):
    table = pd.DataFrame({"name": WHO, **BOX, "blur": NOISE[0], "v": list(map(spell, X))})
    assert is_right(read(csv(table, sep=separator)))


def test_a_cell_longer_than_the_csv_module_allows(csv, read):
    long = RANDOM.normal(size=(4, 8192))
    faces = read(csv(pd.DataFrame({"person": list("aabb"), "embedding": long.tolist()})))
    np.testing.assert_array_equal(faces.samples, long)


@pytest.mark.parametrize(
    "table",
    [
        LISTS.assign(
            identity=PATHS,
            target_x=BOX["left"],
            target_y=BOX["top"],
            target_w=BOX["right"],
            target_h=BOX["bottom"],
            confidence=NOISE[0],
        ),
        LISTS.assign(path=PATHS, gender=SEX, age=NUMBERS % 3),
        LISTS.assign(person=WHO, bbox=np.array(list(BOX.values())).T.tolist()),
        SERIES.assign(person=WHO, facial_area=np.array(list(BOX.values())).T.tolist()),
        SERIES.assign(person=WHO, **{f"bbox_{n}": side for n, side in enumerate(BOX.values())}),
        SERIES.assign(person=WHO, **POINTS),
        SERIES.assign(employee=NUMBERS, gender=SEX),
        SERIES.assign(employee=NUMBERS, date=[f"3/{row % 5 + 1}/2024" for row in range(24)]),
        SERIES.assign(person=[f"/m/{person}" for person in WHO]),
        SERIES.assign(person=[f"{person}.jpg" for person in WHO]),
        SERIES.assign(person=WHO, quality=["good", "bad"] * 12),
        SERIES.join(pd.get_dummies(WHO)),
        SERIES.join(pd.get_dummies(WHO, prefix="person", dtype=int)).assign(glasses=SEX == "f"),
        NAMED.assign(file=[f"{row}.png" for row in range(24)], person=WHO),
        NAMED.assign(uid=SHUFFLED + 500, person=WHO),
        SERIES.set_axis([f"{a}{n}" for a in "xy" for n in range(6)], axis=1).assign(person=WHO),
    ],
)
def test_other_columns_change_nothing(csv, read, table):
    faces = read(csv(table))
    assert is_right(faces, X[:, [0, 6, 1, 7, 2, 8, 3, 9, 4, 10, 5, 11]] if "y0" in table else X)


def test_every_column_is_told_with_its_evidence(csv, read):
    table = LISTS.assign(employee=NUMBERS, image_id=SHUFFLED, cam=SEX, blur=NOISE[0], **BOX)
    assert set(read(csv(table)).reading[1:]) == {
        "Features: 'embedding' (a list of numbers in each cell).",
        "Person: 'employee' (nothing else repeats).",
        "Ids: 'image_id' (by name).",
        "Camera: 'cam' (by name).",
        "Not used: 'left', 'top', 'right', 'bottom' (a box).",
        "Not used: 'blur' (neither the faces nor the person).",
    }


def test_no_coordinate_is_dropped(csv, read, refusal):
    table = SERIES.set_axis([f"{axis}{n}" for n in range(4) for axis in "xyz"], axis=1)
    samples = read(csv(table.assign(person=WHO))).samples
    np.testing.assert_array_equal(np.sort(samples), np.sort(X))
    eyes = dict(zip(["eye_x", "eye_y", "nose_x", "nose_y"], NOISE, strict=False))
    assert "'eye_x', 'eye_y', 'nose_x'" in refusal(csv(table.assign(person=WHO, **eyes)))


@pytest.mark.parametrize("header", [False, [*"abcdefghijkl", "label"], True])
def test_a_first_feature_that_never_repeats_is_no_id(csv, read, header):
    whole = (X * 100).round()
    whole[:, 0] = SHUFFLED * 23 - 200
    table = pd.DataFrame(whole.astype(int)).add_prefix("f").assign(label=WHO)
    assert is_right(read(csv(table, header=header)), whole)


@pytest.mark.parametrize(
    ("table", "flag", "choice"),
    [
        (SERIES.assign(employee=NUMBERS, shift=SEX), "--labels", 0),
        (
            NAMED.iloc[:, :5].assign(employee=NUMBERS, shift=SEX).join(NAMED.iloc[:, 5:]),
            "--labels",
            0,
        ),
        (SERIES.assign(label=SEX, employee=NUMBERS), "--labels", 0),
        (LISTS.assign(path=PATHS, mood=list("abc") * 8), "--ignore", 0),
        (NAMED.assign(person=WHO, **BOX), "--ignore", 0),
        (NAMED.assign(person=WHO, age=NUMBERS), "--ignore", 0),
        (NAMED.assign(person=WHO, **POINTS), "--ignore", 0),
        (NAMED.assign(person=WHO, visit=NUMBERS % 4), "--ignore", 0),
        (NAMED.assign(person=WHO, badge=SHUFFLED * 7), "--ignore", 0),
        (SERIES.assign(person=WHO, m1=NOISE[0], m2=NOISE[1], m3=NOISE[2]), "--ignore", 0),
        (SERIES.assign(person=WHO, a=NOISE[0], b=NOISE[1], c=NOISE[2]), "--ignore", 0),
        (SERIES.iloc[:, :9].assign(a=X[:, 9], b=X[:, 10], c=X[:, 11], person=WHO), "--features", 0),
        (NAMED.iloc[:, :11].assign(age=X[:, 11], person=WHO), "--features", 0),
        (LISTS.assign(person=WHO, features=NOISE.T.tolist()), "--features", 0),
        (SERIES.assign(person=WHO, pose3d=NOISE[:5].T.tolist()), "--features", 1),
        (
            SERIES.assign(person=WHO, blob=[base64.b64encode(np.tile(x, 3)).decode() for x in X]),
            "--ignore",
            0,
        ),
        (NAMED.assign(person=WHO, embedding="<dlib.vector object>"), "--ignore", 0),
    ],
)
def test_two_readings_stop_and_the_advice_settles_it(csv, read, refusal, table, flag, choice):
    path = csv(table)
    values = advice(refusal(path), flag)[choice]
    assert is_right(read(path, **{flag[2:]: values[0] if flag == "--labels" else values}))


@pytest.mark.parametrize("cell", ["", "[]", "None", "nan", str([np.nan] * 11 + [1])])
def test_a_row_without_a_face_is_named_and_can_be_left_out(csv, read, refusal, cell):
    table = LISTS.assign(file=PATHS, person=WHO)
    table.loc[7, "embedding"] = cell
    path, kept = csv(table), np.arange(24) != 7
    assert re.search("(Line 9|'db/p02/3.jpg').*--skip-incomplete", refusal(path))
    faces = read(path, skip_incomplete=True)
    assert is_right(faces, X[kept], WHO[kept])
    assert faces.failures == (("db/p02/3.jpg", "p02", "no features", ""),)


def test_incomplete_rows_in_columns_and_arrays(csv, tmp_path, read, refusal):
    holed, kept = X.copy(), np.arange(24) > 1
    holed[0] = np.nan
    people = np.where(np.arange(24) == 1, "", WHO)
    np.savez(tmp_path / "x.npz", holed, people)
    for path in csv(pd.DataFrame(holed).add_prefix("e").assign(person=people)), tmp_path / "x.npz":
        assert "--skip-incomplete" in refusal(path)
        faces = read(path, skip_incomplete=True)
        assert is_right(faces, X[kept], WHO[kept])
        assert (faces.failures[0][:2], faces.skipped) == (
            ("row 1", "p01"),
            (("row 2", "no label"),),
        )


@pytest.mark.parametrize(
    ("ours", "theirs", "ids"),
    [
        ("image_id", "image_id", np.arange(101, 125)),
        ("id", "id", np.arange(24)),
        ("index", "index", np.arange(24)),
        ("uid", "photo_no", SHUFFLED * 3),
        ("key", "key", np.char.add("k", np.arange(24).astype(str))),
        ("sample_id", "file", np.arange(101, 125)),
    ],
)
def test_labels_are_joined_by_a_shared_id(csv, tmp_path, read, refusal, ours, theirs, ids):
    keys = [f"{key:06}.jpg" for key in ids] if theirs == "file" else ids
    labels = pd.DataFrame({theirs: keys, "person": WHO}).iloc[SHUFFLED[::-1]]
    np.savez(tmp_path / "x.npz", **{"x": X, ours: ids})
    for path in csv(pd.DataFrame({ours: ids}).join(SERIES)), tmp_path / "x.npz":
        assert is_right(read(path, labels=csv(labels, "labels.csv")))
        assert "no row" in refusal(path, labels=csv(labels[1:], "labels.csv"))


def test_shuffled_row_numbers_are_not_passed_over(csv, tmp_path, refusal):
    np.save(tmp_path / "x.npy", X)
    labels = csv(pd.DataFrame({"row": range(24), "person": WHO}).iloc[SHUFFLED], "labels.csv")
    assert "out of order" in refusal(tmp_path / "x.npy", labels=labels)


def test_ids_are_names_and_labels_may_be_absent(csv, tmp_path, read):
    np.savez(tmp_path / "x.npz", x=X, ids=SHUFFLED + 7)
    for path in csv(SERIES.assign(image_id=SHUFFLED + 7)), tmp_path / "x.npz":
        faces = load(path, labelling="here, if any")
        assert faces.names.tolist() == list(map(str, SHUFFLED + 7))
        assert faces.people.tolist() == [""]
    assert read(csv(SERIES.assign(person=WHO), index=True)).names is None


def test_templates(csv, read):
    table = SERIES.assign(SUBJECT_ID=WHO, MEDIA_ID=SHUFFLED, quality=NOISE[0])
    assert read(csv(table)).fingerprint == read(csv(SERIES.assign(person=WHO))).fingerprint
    faces = read(csv(table.assign(TEMPLATE_ID=np.arange(24) // 2)))
    assert is_right(faces)
    assert faces.columns["template"][:3].tolist() == ["0", "0", "1"]
    assert faces.columns["media"].tolist() == list(map(str, SHUFFLED))
    np.testing.assert_array_equal(faces.columns["quality"], NOISE[0])


def test_any_column_or_variable_can_be_the_group(csv, tmp_path, read, refusal):
    np.savez(tmp_path / "x.npz", x=X, labels=WHO, site=SEX, camera=NUMBERS % 2)
    for path in csv(SERIES.assign(person=WHO, site=SEX, camera=NUMBERS % 2)), tmp_path / "x.npz":
        assert "Not used: 'site' (for scores by group, --group site)." in read(path).reading
        assert read(path, group="site").columns["group"].tolist() == SEX.tolist()
        columns = read(path, group="camera").columns
        assert columns["group"].tolist() == columns["camera"].tolist()
        assert "Did you mean 'site'" in refusal(path, group="sight")
    labels = csv(pd.DataFrame({"person": WHO, "site": SEX}), "labels.csv")
    assert read(csv(SERIES), labels=labels, group="site").columns["group"].tolist() == SEX.tolist()


@pytest.mark.parametrize(
    "variables",
    [
        dict(
            zip(["arr_0", "arr_1", "arr_2", "arr_3"], [X[:9], WHO[:9], X[9:], WHO[9:]], strict=True)
        ),
        dict(
            zip(["arr_0", "arr_1", "arr_2", "arr_3"], [X[:9], X[9:], WHO[:9], WHO[9:]], strict=True)
        ),
        {"x": X, "paths": PATHS},
        {"x": X, "labels": PATHS},
        {"x": X, "filenames": [path.replace("/", "\\") for path in PATHS], "gender": SEX},
        {"x": X, "y": NUMBERS, "boxes": NOISE[:4].T},
        {person: X[person == WHO] for person in WHO},
        dict(zip(PATHS, X, strict=True)),
        {"qf": X[:9], "ql": NUMBERS[:9], "gf": X[9:], "gl": NUMBERS[9:]},
        {"q_feats": X[:9], "q_pids": NUMBERS[:9], "g_feats": X[9:], "g_pids": NUMBERS[9:]},
    ],
)
def test_arrays_as_people_save_them(tmp_path, read, variables):
    np.savez(tmp_path / "x.npz", **variables)
    assert is_right(read(tmp_path / "x.npz"))


def test_an_array_for_each_person_may_hold_one_face(tmp_path, read, refusal):
    savemat(tmp_path / "x.mat", {"ann": X[:3].T, "bob": X[3:8].T})
    assert is_right(read(tmp_path / "x.mat"), X[:8], list("aaabbbbb"))
    np.savez(tmp_path / "x.npz", ann=X[:3], bob=X[3], eve=X[4:5])
    assert is_right(read(tmp_path / "x.npz"), X[:5], list("aaabe"))
    np.savez(tmp_path / "x.npz", arcface=X, facenet=2 * X)
    assert "the same faces several times" in refusal(tmp_path / "x.npz")


def test_an_array_of_pixel_rows_for_each_person(tmp_path, few, read):
    np.savez(tmp_path / "x.npz", **{p: few[0][few[1] == p].reshape(4, -1) for p in few[1]})
    assert is_right(read(tmp_path / "x.npz", image_size="56x46"), few[0], few[1])


def test_pickled_features_or_labels_are_not_replaced(tmp_path, refusal):
    np.savez(tmp_path / "x.npz", embeddings=X.astype(object), other=NOISE.T, labels=WHO)
    assert "'embeddings' holds pickled" in refusal(tmp_path / "x.npz")
    np.savez(tmp_path / "x.npz", x=X, shift=NUMBERS % 2, names=WHO.astype(object))
    assert "'names' holds pickled" in refusal(tmp_path / "x.npz")


def test_safetensors_and_libsvm(tmp_path, read):
    save_file({"embeddings": X, "labels": NUMBERS}, tmp_path / "x.safetensors")
    dump_svmlight_file(X, NUMBERS, str(tmp_path / "x.txt"), zero_based=False)
    assert is_right(read(tmp_path / "x.safetensors"))
    assert is_right(read(tmp_path / "x.txt"))
    halves = np.float32([[1.5, -2], [0.25, 3], [8, -0.5]])
    save_file(
        {"x": (halves.view("<u4") >> 16).astype("<u2"), "y": NUMBERS[2:5]},
        tmp_path / "b.safetensors",
    )
    content = (tmp_path / "b.safetensors").read_bytes()
    size = int.from_bytes(content[:8], "little") + 1
    (tmp_path / "b.safetensors").write_bytes(
        size.to_bytes(8, "little") + content[8:].replace(b'"U16"', b'"BF16"')
    )
    np.testing.assert_array_equal(read(tmp_path / "b.safetensors").samples, halves)


@pytest.fixture(scope="module")
def photos(orl):
    return orl.samples[:24, ::4, ::4]


@pytest.mark.parametrize(
    "line",
    [
        "{number} {path}",
        "{person} {path}",
        "0\t{path}\t{number}\t{box}",
    ],
)
def test_list_files(write_images, write_text, photos, read, line):
    write_images([f"{row}.png" for row in range(24)], photos)
    boxes = ["\t".join(map(str, row)) for row in RANDOM.uniform(0, 30, (24, 14)).round(2)]
    lines = [
        line.format(number=NUMBERS[n], person=WHO[n], path=f"faces/{n}.png", box=boxes[n])
        for n in range(24)
    ]
    assert is_right(read(write_text("\n".join(lines), "list.txt")), photos)


def test_numbers_beside_images_that_exist(write_images, csv, photos, read, refusal):
    write_images(PATHS, photos, folder=".")
    files = pd.DataFrame({"file": PATHS})
    assert is_right(read(csv(files.join(pd.get_dummies(WHO, dtype=int)))), photos)
    path = csv(files.join(NAMED))
    as_images, as_numbers = advice(refusal(path), "--features")
    assert is_right(read(path, features=as_images), photos)
    assert is_right(read(path, features=as_numbers))


@pytest.mark.parametrize(
    ("pattern", "columns"),
    [
        ("{n:05}_9{photo}0831_fa.png", ""),
        ("{n:05}fa01{photo}_930831.png", ""),
        ("ann{letter}_2024-03-1{pair}_10150{photo}.png", ""),
        ("Ann {letter} 2024031{pair}-{photo}.png", ""),
        ("{split}/{n:04}/{n:04}_c{photo}s1_000451_01.png", "camera split"),
        ("image_{split}/{n:04}_c00{photo}_000451_0.png", "camera split"),
        ("lfw_{split}/{letter}/{photo}.png", "split"),
        ("{letter}/cam{pair}/{photo}.png", "camera"),
        ("cam_{half}/{n:03}_{photo}.png", "camera"),
        ("session{pair}/s{n}_{photo}.png", ""),
        ("{letter}/2024-03-1{pair}/{photo}.png", ""),
        ("{half}/{n:04}_c{photo}s1_000451_01.png", "camera"),
    ],
)
def test_what_paths_say(write_images, photos, read, pattern, columns):
    faces = read(write_images(names := paths_like(pattern), photos))
    order = [names.index(name) for name in faces.names]
    assert is_right(faces, photos[order], WHO[order])
    assert sorted(faces.columns) == columns.split()


def paths_like(pattern):
    return [
        pattern.format(
            n=n + 1,
            letter="ABCDEF"[n],
            photo=photo,
            pair=photo // 2,
            half="ab"[photo // 2],
            split=("query", "test")[photo // 2],
        )
        for n in range(6)
        for photo in range(4)
    ]


@pytest.mark.parametrize(
    ("pattern", "choice"),
    [
        ("{letter}_{half}_{photo}.png", 0),
        ("p{n}_x{pair}_{photo}.png", 0),
        ("{half}/p{n}_{photo}.png", 1),
        ("{split}/{letter}/v{photo}/1.png", 0),
        ("{split}/x{half}/{letter}/{photo}.png", 1),
    ],
)
def test_unclear_paths_come_with_a_pattern_that_works(
    write_images, photos, read, refusal, pattern, choice
):
    folder = write_images(names := paths_like(pattern), photos)
    faces = read(folder, label_pattern=advice(refusal(folder), "--label-pattern")[choice][0])
    order = [names.index(name) for name in faces.names]
    assert is_right(faces, photos[order], WHO[order])


@pytest.mark.parametrize(
    ("names", "kept"),
    [
        ("a/1.png a/2.png b/1.png b/2.png 1.png", 4),
        ("query/a/1.png test/a/2.png test/b/1.png gt_bbox/1.png gt_bbox/2.png", 3),
    ],
)
def test_advice_to_exclude_leaves_out_no_more_than_it_must(
    write_images, read, refusal, names, kept
):
    folder = write_images(names.split())
    assert len(read(folder, exclude=advice(refusal(folder), "--exclude")[0])) == kept


def test_whole_photos_are_sent_to_prepare(write_images, read, refusal):
    scenes = [np.zeros(size, np.uint8) for size in [(1080, 1920)] * 3 + [(720, 1280)]]
    folder = write_images(["a/1.png", "a/2.png", "b/1.png", "b/2.png"], scenes)
    message = refusal(folder)
    assert "bench prepare" in message
    ((size,),) = advice(message, "--resize")
    faces = read(folder, resize=size)
    assert faces.samples.shape == (4, 72, 128)
    assert "bench prepare" in faces.warnings[0]


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("2\t3\nAnn_Lee\t1\t2\nBo\t1\t4\nAnn_Lee\t1\tBo\t2\n", "--pairs"),
        ("a/1.jpg a/2.jpg 1\na/1.jpg b/1.jpg 0\n", "--pairs"),
        ("1 a/1.jpg a/2.jpg\n0 a/1.jpg b/1.jpg\n", "--pairs"),
        ("img1,img2,label\na_1,a_2,1\na_1,b_1,0\n", "--pairs"),
        ("first,second,same\na_1,a_2,True\na_1,b_1,False\n", "--pairs"),
        ("a_1 a_2 1\na_1 b_1 0\n", "--pairs"),
        ("11 12 1\n11 21 0\n21 22 1\n", "--pairs"),
        ("id1,id2,fold,same\n11,12,3,1\n11,21,4,0\n21,22,5,1\n", "--pairs"),
        ("0.51\n0.72\n0.11\n", "--scores"),
        ("score,label\n0.5,1\n0.1,0\n0.7,1\n", "--scores"),
        ("arcface,facenet,same\n0.5,0.4,1\n0.1,0.2,0\n0.7,0.6,1\n", "--scores"),
        ("id1,id2,distance\n1,1,0.5\n1,2,0.9\n2,2,0.4\n", "--scores"),
        ("probe,reference,similarity\nann,ann,0.5\nann,bo,0.2\nbo,bo,0.4\n", "--scores"),
        ("ann ann ann/1 0.5\nann bo bo/1 0.1\nbo bo bo/1 0.6\n", "--scores"),
        ("1 1 1 s1/2.pgm 0.5\n1 1 2 s2/2.pgm 0.1\n2 2 2 s2/2.pgm 0.6\n", "--scores"),
        ("file_a,file_b,score,same\na.jpg,b.jpg,0.5,1\na.jpg,c.jpg,0.1,0\n", "--scores"),
    ],
)
def test_pairs_and_scores_are_not_faces(write_text, refusal, text, flag):
    assert f"Pass it as {flag} FILE" in refusal(write_text(text))
