""".mat, .npz and .npy files."""

import pickle
import shutil
import tracemalloc

import h5py
import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_matrix

from bench.data import limits

X = np.random.default_rng(0).normal(size=(6, 5))
Y = np.array([1, 1, 2, 2, 3, 3])
NAMES = np.array(["Ann", "Ann", "Bo", "Bo", "Zoë Ng", "Zoë Ng"])


@pytest.fixture
def mat(tmp_path):
    def write(**variables):
        savemat(tmp_path / "data.mat", variables, do_compression=True)
        return tmp_path / "data.mat"

    return write


@pytest.fixture
def npz(tmp_path):
    def write(**variables):
        np.savez(tmp_path / "data.npz", **variables)
        return tmp_path / "data.npz"

    return write


def cell(items):
    cells = np.empty(len(items), object)
    for position, item in enumerate(items):
        cells[position] = item
    return cells


@pytest.mark.parametrize(
    ("variables", "labels"),
    [
        ({"a": X, "b": Y.astype(float)}, Y),
        ({"a": X.T, "b": Y[:, None], "scale": 2, "about": "text", "mean": X.mean(0)}, Y),
        ({"a": X, "b": NAMES}, NAMES),
        ({"a": X, "b": cell(NAMES), "c": Y}, NAMES),
        ({"a": X, "b": np.eye(3)[Y - 1]}, Y - 1),
        ({"a": X.T, "b": np.eye(3)[Y - 1].T}, Y - 1),
        ({"a": X, "b": Y, "names": cell(NAMES[::2])}, NAMES),
        ({"a": X, "b": Y - 1, "target_names": NAMES[::2].tolist()}, NAMES),
        ({"data": {"a": X, "b": Y}}, Y),
        ({"a": csc_matrix(X), "b": Y}, Y),
        ({"a": cell(X), "b": Y, "order": np.arange(6)}, Y),
        ({"a": X, "b": Y + 2.0**24}, Y + 2**24),
    ],
)
def test_variables_are_found_by_shape(mat, read, variables, labels):
    faces = read(mat(**variables))
    np.testing.assert_array_equal(faces.samples, X)
    assert faces.labels.tolist() == list(map(str, labels))


def test_version_73(tmp_path, few, read):
    path = tmp_path / "new.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        file["stack"] = few[0].transpose(1, 2, 0).T
        references = []
        for row, label in enumerate(few[1]):
            codes = np.array([[ord(letter)] for letter in label], np.uint16)
            text = file.create_dataset(f"#refs#/{row}", data=codes)
            text.attrs["MATLAB_class"] = np.bytes_("char")
            references.append(text.ref)
        file.create_dataset("who", data=[references], dtype=h5py.ref_dtype)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    faces = read(path)
    np.testing.assert_array_equal(faces.samples, few[0])
    assert faces.labels.tolist() == few[1].tolist()


@pytest.mark.parametrize(
    "names",
    [
        "X_train y_train X_test y_test",
        "trainX trainY testX testY",
        "Xtr ytr Xte yte",
        "traindata trainlabel testdata testlabel",
        "fea_Train gnd_Train fea_Test gnd_Test",
    ],
)
def test_train_and_test_variables(mat, read, names):
    faces = read(mat(**dict(zip(names.split(), [X[:3], Y[:3], X[3:], Y[3:]], strict=True))))
    np.testing.assert_array_equal(faces.samples, X)
    assert faces.labels.tolist() == list("112233")
    assert faces.columns["split"].tolist() == ["train"] * 3 + ["test"] * 3


def test_reidentification_variables(mat, read):
    query = {"query_f": X[:2], "query_label": [1, 2], "query_cam": [5, 6]}
    faces = read(mat(gallery_f=X[2:], gallery_label=Y[:4], gallery_cam=[5, 6, 5, 6], **query))
    assert faces.labels.tolist() == list("121122")
    assert faces.columns["camera"].tolist() == list("565656")
    faces = read(mat(f=X, labels=Y, camId=[1, 2] * 3, train_idx=[1, 2], query_idx=[3, 6]))
    assert faces.columns["split"].tolist() == ["train", "train", "query", "", "", "query"]


def test_a_cell_of_photos_per_person(mat, few, read):
    stacks = [part.transpose(1, 2, 0) for part in np.split(few[0], [5])]
    faces = read(mat(photos=cell(stacks), dirnames=cell(["1a", "1b"])))
    np.testing.assert_array_equal(faces.samples, few[0])
    assert faces.labels.tolist() == ["1a"] * 5 + ["1b"] * 7


def test_ambiguity_names_the_flag(mat, read, refusal):
    path = mat(a=X, b=2 * X, y=Y)
    assert "'a' (6x5), 'b' (6x5). Pick one with --variable" in refusal(path)
    np.testing.assert_array_equal(read(path, variable="b").samples, 2 * X)
    assert "Did you mean 'b'?" in refusal(path, variable="bb")
    path = mat(a=X, first=Y, second=Y % 2)
    assert "'first', 'second'. Pick one: --labels first" in refusal(path)
    assert read(path, labels="second").people.tolist() == ["0", "1"]
    path = mat(a=X[:5], y=Y[:5])
    assert "--faces-in" in refusal(path)
    np.testing.assert_array_equal(read(path, faces_in="columns").samples, X[:5].T)


@pytest.mark.parametrize("axes", [(0, 1, 2), (0, 2, 1)])
def test_square_faces_come_out_upright(mat, npz, squares, few, read, axes):
    rows = squares.transpose(axes).reshape(12, -1)
    for write in (mat, npz):
        np.testing.assert_array_equal(read(write(a=rows, b=few[1])).samples, squares)
    forced = read(npz(a=rows, b=few[1]), pixel_order="rows")
    np.testing.assert_array_equal(forced.samples, squares.transpose(axes))
    assert bool(forced.warnings) == (axes != (0, 1, 2))
    assert not read(npz(a=rows, b=few[1]), vectors=True).has_images


@pytest.mark.parametrize("length", [64, 128, 256, 1024, 4096])
def test_embeddings_are_not_square_images(npz, read, length):
    random = np.random.default_rng(length)
    normal = random.normal(size=(6, length))
    smooth = np.exp(-((np.linspace(-3, 3, length) - normal[:, :1]) ** 2))
    for rows in (
        normal,
        np.maximum(normal + random.normal(size=length), 0),
        normal / np.arange(1, length + 1),
        random.integers(0, 256, (6, length), np.uint8),
        smooth,
    ):
        np.testing.assert_array_equal(read(npz(a=rows, b=Y)).samples, rows)


def test_oblong_images_need_their_size(npz, few, read, refusal):
    # 50 x 32 has as many pixels as 40 x 40.
    path = npz(a=few[0][:, :50, 7:39].reshape(12, -1), b=few[1])
    faces = read(path)
    assert not faces.has_images
    assert "--image-size 50x32" in faces.warnings[-1]
    assert "lines of 32" in read(path, image_size="40x40").warnings[0]
    assert "needs 100 values" in refusal(path, image_size="10x10")
    assert "--image-size" in refusal(path, resize="10x10")


def test_colour_layouts(mat, npz, few, read):
    rgb = np.stack([few[0], few[0] // 2, 255 - few[0]], axis=-1)
    for write, array in [
        (npz, rgb),
        (npz, rgb.transpose(0, 3, 1, 2)),
        (npz, rgb.reshape(12, -1)),
        (npz, rgb.transpose(0, 3, 1, 2).reshape(12, -1)),
        (mat, rgb.transpose(1, 2, 3, 0)),
        (mat, rgb.transpose(0, 3, 2, 1).reshape(12, -1)),
    ]:
        faces = read(write(a=array, b=few[1]), image_size=(56, 46))
        np.testing.assert_array_equal(faces.samples, rgb)
    assert read(npz(a=np.stack([few[0]] * 3, axis=-1), b=few[1])).samples.shape == (12, 56, 46)


def test_pixel_scales(npz, few, read):
    for images in (few[0] / 255, few[0].astype(np.uint16) * 257, few[0].astype(">i4")):
        np.testing.assert_array_equal(read(npz(a=images, b=few[1])).samples, few[0], strict=True)
    for images, expected in (few[0] / 256, few[0] * (255 / 256)), (few[0] - 99.5, few[0] - 99.5):
        samples = read(npz(a=images, b=few[1])).samples
        assert samples.dtype == np.float32
        np.testing.assert_allclose(samples, expected, rtol=1e-6)


def test_npy_is_mapped_and_never_copied(tmp_path, read):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).random((40_000, 256), np.float32))
    np.save(tmp_path / "y.npy", np.arange(40_000) // 10)
    tracemalloc.start()
    faces = read(tmp_path / "x.npy", labels=tmp_path / "y.npy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert isinstance(faces.samples, np.memmap)
    assert peak < faces.samples.nbytes / 4


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"a": np.where(X[3, 1] == X, np.nan, X), "b": Y}, "Face 4 holds NaN"),
        ({"a": X, "b": [1, 1, np.nan, 2, 3, 3]}, "Row 3, 'b', has no label"),
        ({"a": X, "b": Y[:4]}, "'b' (4) cannot be one per face"),
        ({"a": X, "b": 0 * Y}, "single person"),
        ({"a": X}, "--labels"),
        ({"b": Y}, "matrix or a stack"),
        ({"a": X[:0], "b": Y[:0]}, "nothing"),
        ({"a": X, "b": (Y + 2**25).astype(np.float32)}, "rounds different ids"),
    ],
)
def test_bad_arrays(npz, refusal, variables, cause):
    assert cause in refusal(npz(**variables))


def test_empty_and_truncated_files(mat, npz, tmp_path, write_images, few, refusal):
    np.save(tmp_path / "x.npy", X)
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["a"], file["b"] = X, Y
    folder = write_images(few[2])
    paths = [mat(a=X, b=Y), npz(a=X, b=Y), tmp_path / "x.npy", tmp_path / "x.h5"]
    for kind in ("zip", "gztar"):
        paths.append(tmp_path / shutil.make_archive(str(tmp_path / "packed"), kind, folder))
    for path in paths:
        content = path.read_bytes()
        for kept in (len(content) // 2, 20, 3):
            path.write_bytes(content[:kept])
            assert "cut short" in refusal(path), (path.name, kept)
        path.write_bytes(b"")
        assert "empty" in refusal(path)


def test_nothing_is_unpickled(tmp_path, npz, monkeypatch, refusal):
    objects = NAMES.astype(object)
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "objects.npy", objects)
    (tmp_path / "data.pkl").write_bytes(pickle.dumps(X))
    path = npz(a=X, b=objects)
    loads = []
    monkeypatch.setattr(pickle, "load", lambda *args, **_: loads.append(args))
    assert "pickled" in refusal(path)
    assert "pickled" in refusal(tmp_path / "objects.npy")
    assert "pickled" in refusal(tmp_path / "x.npy", labels=tmp_path / "objects.npy")
    assert "never loaded" in refusal(tmp_path / "data.pkl")
    assert not loads


def test_array_limit(mat, npz, tmp_path, monkeypatch, refusal):
    zeros = np.zeros((6, 5000))
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("a", (6, 10**12), "f8", chunks=(1, 100))
    assert "past the limit" in refusal(tmp_path / "x.h5")
    monkeypatch.setattr(limits, "ARRAY_BYTES", 100_000)
    assert "past the limit" in refusal(npz(a=zeros, b=Y))
    assert "past the limit" in refusal(mat(a=cell(zeros), b=Y))
    assert "past the limit" in refusal(mat(a=csc_matrix(zeros), b=Y))
