"""The command's promises, with a detector that takes bright squares for faces."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import bench
from bench.errors import DataCaution
from bench.publishing import locked, place

PLUGIN = """
import numpy as np
from scipy import ndimage

import bench


@bench.detector
def squares(photo, level=100):
    for rows, columns in ndimage.find_objects(ndimage.label(photo[..., 0] > level)[0]):
        left, top, side = columns.start, rows.start, rows.stop - rows.start
        eyes = {"left_eye": (left + side / 4, top + 3), "right_eye": (left + side * 0.75, top + 3)}
        yield {"box": (left, top, columns.stop, rows.stop), "score": side, "landmarks": eyes}
"""


def save(path, *squares, shape=(90, 120)):
    pixels = np.zeros(shape, np.uint8)
    for left, top, side in squares:
        pixels[top : top + side, left : left + side] = 150 + left
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "photos"
    save(folder / "007/1.png", (10, 20, 30))
    save(folder / "007/2.png", (5, 5, 40), (55, 40, 12))
    save(folder / "007/blank.png")
    save(folder / "Zoë/1.png", (60, 30, 24), shape=(200, 100))
    save(folder / "Zoë/1.bmp", (20, 30, 24))
    (folder / "Zoë/cut.jpg").write_bytes(b"\xff\xd8\xff")
    (folder / "notes.txt").write_text("no image")
    (tmp_path / "squares.py").write_text(PLUGIN)
    return folder


@pytest.fixture
def prepare(photos, bench_command):
    def call(*flags, source=photos):
        given = {"--out": "out", "--plugin": "squares.py", "--detector": "squares"}
        given |= zip(flags[::2], flags[1::2], strict=True)
        return bench_command("prepare", source, *(word for pair in given.items() for word in pair))

    return call


def manifest(tmp_path):
    return pd.read_csv(tmp_path / "out/manifest.csv", dtype={"person": str}).set_index("source")


def contents(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_data_reads_the_manifest_as_it_is(prepare, tmp_path):
    status, out, _ = prepare("--size", 60)
    assert status == 0
    assert out.splitlines()[-1] == "Found a face in 4 of 6 photos."
    assert len(out.splitlines()) < 10
    assert "1 photo: several faces, of which the largest was kept (--pick): '007/2.png'" in out
    assert "1 photo: no face found: '007/blank.png'" in out
    assert "1 photo: cannot be read as an image: 'Zoë/cut.jpg'" in out
    row = manifest(tmp_path).loc["007/2.png"]
    assert row["faces_found":"box_bottom"].tolist() == [2, 40, 5, 5, 45, 45]
    for source in "out/manifest.csv", "out":
        faces = bench.load(tmp_path / source)
        assert faces.samples.shape[:3] == (4, 60, 60)
        assert faces.labels.tolist() == ["007", "007", "Zoë", "Zoë"]
        assert len(set(faces.names)) == 4
        assert len(faces.failures) == 2
        eyes = (np.array([[0.226, 0.216], [0.754, 0.216]]) + 0.25) * 40 - 0.5
        np.testing.assert_allclose(faces.landmarks, [eyes] * 4, atol=0.01)
    assert Image.open(tmp_path / "out/contact_sheet.png").height > 400


def test_only_changed_photos_are_done_again(prepare, photos, tmp_path):
    prepare()
    before = contents(tmp_path / "out")
    assert "had done for 6 photos" in prepare()[1]
    assert contents(tmp_path / "out") == before
    save(photos / "007/1.png")
    save(photos / "007/blank.png", (10, 10, 20))
    (photos / "007/2.png").unlink()
    (tmp_path / "out/crops/Zoë/1.png").unlink()
    out = prepare()[1]
    assert "had done for 2 photos" in out
    assert "Removed 1 crop" in out
    (tmp_path / "out").rename(tmp_path / "resumed")
    prepare()
    assert contents(tmp_path / "resumed") == contents(tmp_path / "out")


@pytest.mark.parametrize(
    "flags",
    [("--size", 32), ("--margin", 0), ("--pick", "Central"), ("--detector", "squares(level=9)")],
)
def test_changed_settings_are_noticed(prepare, flags):
    prepare()
    status, out, _ = prepare(*flags)
    assert (status, "earlier run" in out) == (0, False)


def test_an_edited_detector_is_noticed(prepare, tmp_path):
    prepare()
    (tmp_path / "squares.py").write_text(PLUGIN.replace('"score": side', '"score": -side'))
    prepare()
    assert manifest(tmp_path).score["007/1.png"] == -30


def test_an_interrupted_run_resumes(prepare, tmp_path, monkeypatch):
    prepare()
    written = []

    def interrupted(*arguments):
        if len(written) == 2:
            raise KeyboardInterrupt
        written.append(place(*arguments))

    with monkeypatch.context() as patch:
        patch.setattr("bench.detection.output.place", interrupted)
        assert prepare("--size", 32)[0] == 130
    assert not (tmp_path / "out/manifest.csv").exists()
    assert [path.name for path in (tmp_path / "out").rglob(".*")] == [".prepared.jsonl"]
    with (tmp_path / "out/.prepared.jsonl").open("a") as journal:
        journal.write('\n{"name": "cro')
    assert "earlier run" in prepare("--size", 32)[1]
    assert bench.load(tmp_path / "out/manifest.csv").samples.shape[:3] == (4, 32, 32)


@pytest.mark.parametrize("name", ["manifest.csv", "contact_sheet.png", "crops/007/1.png"])
@pytest.mark.parametrize("edited", [False, True])
def test_a_users_file_is_never_replaced(prepare, tmp_path, name, edited):
    if edited:
        prepare("--size", 32)
    (tmp_path / "out/crops/007").mkdir(parents=True, exist_ok=True)
    (tmp_path / "out" / name).write_text("mine")
    before = contents(tmp_path / "out")
    status, _, error = prepare()
    assert (status, name in error) == (2, True)
    assert contents(tmp_path / "out") == before


def test_an_edited_crop_outlives_its_photo(prepare, photos, tmp_path):
    prepare()
    (tmp_path / "out/crops/007/1.png").write_text("mine")
    (photos / "007/1.png").unlink()
    assert prepare()[0] == 0
    assert (tmp_path / "out/crops/007/1.png").read_text() == "mine"


def test_two_runs_do_not_share_a_folder(prepare, tmp_path):
    with locked(tmp_path / "out"):
        assert "Another command is writing" in prepare()[2]


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        ("out", ()),
        ("out/crops", ()),
        ("out/crops/007", ("--label-pattern", r"(\d)")),
        ("out/manifest.csv", ()),
        ("list.csv", ()),
        ("linked", ("--label-pattern", "(.)")),
        ("hard", ("--label-pattern", "(.)")),
        ("copied", ("--labels", "out/manifest.csv")),
    ],
)
def test_an_earlier_output_is_not_lost_by_being_the_input(prepare, tmp_path, source, flags):
    for failing in "007/blank.png", "Zoë/cut.jpg":
        (tmp_path / "photos" / failing).unlink()
    prepare()
    (tmp_path / "list.csv").write_text("path,person\nout/crops/007/1.png,a\n")
    for folder in "linked", "hard/a":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "linked/a").symlink_to(tmp_path / "out/crops/007")
    (tmp_path / "hard/a/1.png").hardlink_to(tmp_path / "out/crops/007/1.png")
    shutil.copytree(tmp_path / "out/crops", tmp_path / "copied/crops")
    before = contents(tmp_path / "out")
    status, _, error = prepare("--size", 32, *flags, source=source)
    assert (status, "its own input" in error or "among the photos" in error) == (2, True), error
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("link", ["out", "out/crops", "out/crops/007"])
def test_no_link_leads_crops_in_among_the_photos(prepare, photos, tmp_path, link):
    (photos / "more").mkdir()
    (tmp_path / link).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / link).symlink_to(photos / "more")
    assert "among the photos" in prepare()[2]
    assert not any((photos / "more").iterdir())


def test_photos_may_lie_beside_their_crops(prepare, photos):
    before = contents(photos)
    assert [prepare("--out", ".", "--size", size)[0] for size in (32, 40)] == [0, 0]
    assert contents(photos) == before


def test_a_script_hears_of_failures_and_of_what_it_cannot_ask_for(photos, tmp_path):
    def box(photo):
        return [(0, 0, 50, 60)]

    with pytest.warns(DataCaution) as heard:
        bench.prepare(photos, tmp_path / "out", detector=box)
    assert "'Zoë/cut.jpg'" in str(heard[-1].message)
    with pytest.raises(bench.InputError, match="surest face needs scores"):
        bench.prepare(photos, tmp_path / "out", detector=box, pick="surest")
    with pytest.raises(bench.InputError, match="--grey cannot apply"):
        bench.prepare(photos, tmp_path / "out", grey=True)


def test_an_archive_gives_the_same_crops(prepare, photos, tmp_path):
    prepare()
    (tmp_path / "out").rename(tmp_path / "from_folder")
    prepare(source=shutil.make_archive(tmp_path / "all", "gztar", tmp_path, "photos"))
    assert contents(tmp_path / "out") == contents(tmp_path / "from_folder")


def test_a_tables_columns_are_carried_over_and_its_paths_stay_inside(prepare, tmp_path):
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/some.csv").write_text(
        f"File;Person;Group\n../photos/007/1.png;=A1;x\n{tmp_path}/photos/Zoë/1.png;-1;y\n",
        encoding="utf-8",
    )
    assert prepare(source="lists/some.csv")[0] == 0
    assert len(list((tmp_path / "out/crops").rglob("*.png"))) == 2
    assert manifest(tmp_path).person.tolist() == ["'=A1", "'-1"]
    faces = bench.load(tmp_path / "out/manifest.csv")
    assert (faces.labels.tolist(), faces.columns["group"].tolist()) == (["=A1", "-1"], ["x", "y"])


@pytest.mark.slow
def test_several_cores_give_the_same_crops(prepare, photos, tmp_path):
    for number in range(30):
        save(photos / f"many/{number}.png", (number, 10, 30))
    prepare("--jobs", 1)
    (tmp_path / "out").rename(tmp_path / "alone")
    prepare("--jobs", 2)
    assert contents(tmp_path / "out") == contents(tmp_path / "alone")


def test_a_function_that_gives_boxes_is_a_detector(photos, tmp_path):
    found = bench.prepare(photos, tmp_path / "out", detector=lambda _: np.array([[0, 0, 50, 60]]))
    assert found.box_bottom.dropna().tolist() == [60] * 5
    assert bench.load(tmp_path / "out/manifest.csv").landmarks is None


@pytest.mark.parametrize(
    ("detector", "message"),
    [
        (lambda photo: 1 / 0, "fails on '.*': ZeroDivisionError"),
        (lambda photo: (0, 0, 9, 9), "must list the faces"),
        (lambda photo: [(9, 9, 0, 0)], "box is empty"),
        (lambda photo: [{"box": (0, 0, 9, 9), "score": np.nan}], "not finite"),
        (lambda photo: [{"box": (0, 0, 9, 9), "landmarks": {len(photo): (1, 1)}}], "same landm"),
        ("cascade(votes=[1, 2])", "one detector"),
        ("hog", "is a representation"),
    ],
)
def test_a_bad_detector_is_named(photos, tmp_path, detector, message):
    with pytest.raises(bench.InputError, match=message):
        bench.prepare(photos, tmp_path / "out", detector=detector)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--out", "photos/out"), "among the photos"),
        (("--out", "squares.py"), "Cannot write"),
        (("--size", 5000), "--size"),
        (("--jobs", 0), "--jobs"),
        (("--margin", "nan"), "--margin"),
        (("--pick", "best"), "'largest', 'central', 'surest'"),
        (("--detector", "squares(level=255)"), "No face was found"),
    ],
)
def test_bad_input_is_refused(prepare, flags, message):
    status, _, error = prepare(*flags)
    assert (status, message in error) == (2, True), error


def test_all_keeps_every_face_and_names_only_those_that_are_alone(prepare, bench_command, tmp_path):
    save(tmp_path / "photos/007/2.face1.png", (30, 30, 20))
    status, out, errors = prepare("--pick", "all")
    rows = manifest(tmp_path)
    pair = rows.loc["007/2.png"]
    assert (status, len(rows), rows.path.dropna().is_unique) == (0, 8, True)
    assert pair[["face", "box_left", "box_right"]].to_numpy().tolist() == [[1, 5, 45], [2, 55, 67]]
    assert pair.person.isna().all()
    assert rows.person["007/1.png"] == "007"
    shades = [Image.open(tmp_path / "out" / path).getpixel((75, 75))[0] for path in pair.path]
    assert shades == [155, 205]
    assert "Found 6 faces in 5 of 7 photos" in out
    assert "left empty" in out + errors
    assert "--skip-incomplete" in bench_command("inspect", "--data", "out")[2]
    assert len(bench.load(tmp_path / "out", skip_incomplete=True)) == 4

    before = contents(tmp_path / "out")
    (tmp_path / "out" / pair.path.iloc[1]).unlink()
    assert "for 6 photos" in prepare("--pick", "all")[1]
    assert contents(tmp_path / "out") == before
    prepare()
    assert not list(tmp_path.glob("out/crops/*/2.face?.png"))


@pytest.mark.parametrize("pick", ["largest", "all"])
def test_photos_need_no_labels_and_none_are_made_up(pick, prepare, tmp_path):
    for name in ("beach", "party", "garden", "lunch", "match", "picnic"):
        save(tmp_path / f"loose/{name}.png", (5, 5, 40), (55, 40, 12), (90, 10, 20))
    status, out, _ = prepare("--pick", pick, source="loose")
    rows = manifest(tmp_path)
    assert (status, len(rows), "person" in rows) == (0, 18 if pick == "all" else 6, False)
    assert "no labels" in out
    assert "bench cluster out/manifest.csv" in out
    with pytest.raises(ValueError, match="had no labels"):
        bench.load(tmp_path / "out")
