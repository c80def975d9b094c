"""Models that work under one recipe only, on made-up people whose pattern is in the blue plane."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import bench
from bench.detection.detectors.yunet import YUNET
from bench.detection.templates import TEMPLATES
from bench.errors import InputError
from bench.pipeline.recipe_trial import RecipeTrial, separations

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")
pytestmark = [
    pytest.mark.usefixtures("no_workers"),
    pytest.mark.filterwarnings("ignore::bench.errors.Caution"),
]
RIGHT = "colour='bgr', mean=0.0, scale=1.0"
MOBILEFACENET = Path(os.environ.get("FACEBENCH_MODELS", ""), "mobilefacenet.onnx")


def write_model(path, low=2.0, high=255.0, plane=0):
    """Sees one plane, and only its values between two limits."""
    node, kind = onnx.helper.make_node, onnx.TensorProto.FLOAT
    numbers = {"low": low, "high": high, "middle": (low + high) / 2}
    nodes = [node("Constant", [], [name], value_float=value) for name, value in numbers.items()]
    nodes += [
        node("Constant", [], ["plane"], value_ints=[plane]),
        node("Gather", ["x", "plane"], ["one"], axis=1),
        node("Clip", ["one", "low", "high"], ["seen"]),
        node("Sub", ["seen", "middle"], ["centred"]),
        node("AveragePool", ["centred"], ["cells"], kernel_shape=[14, 14], strides=[14, 14]),
        node("Flatten", ["cells"], ["y"]),
    ]
    given = onnx.helper.make_tensor_value_info("x", kind, ["n", 3, 112, 112])
    out = onnx.helper.make_tensor_value_info("y", kind, None)
    graph, opsets = (
        onnx.helper.make_graph(nodes, "", [given], [out]),
        [onnx.helper.make_opsetid("", 13)],
    )
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return repr(str(path))


def people(count=20, photos=3):
    rng = np.random.default_rng(0)
    cells = rng.integers(0, 256, (count * photos, 8, 8, 3))
    own = rng.integers(30, 226, (count, 8, 8)).repeat(photos, axis=0)
    cells[..., 2] = own + rng.integers(-30, 30, own.shape)
    images = cells.repeat(14, axis=1).repeat(14, axis=2).astype(np.uint8)
    return images, np.array([f"p{n // photos}" for n in range(len(images))])


@pytest.fixture(autouse=True)
def _no_detector(tmp_path, monkeypatch, request):
    def unreachable(*arguments, **keywords):
        raise OSError("no network")

    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", unreachable)
    if "real_data" not in request.fixturenames:
        monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *names: None)
        monkeypatch.setenv("FACEBENCH_MODELS", str(tmp_path))


@pytest.fixture
def file(tmp_path):
    return write_model(tmp_path / "blue.onnx")


@pytest.fixture
def data(tmp_path):
    images, labels = people()
    np.savez(tmp_path / "people.npz", images=images, labels=labels)
    return tmp_path / "people.npz"


@pytest.fixture
def tried_on(monkeypatch):
    seen, embedded = set(), RecipeTrial._embedded

    def spy(trial, recipe):
        seen.update(trial.faces.labels)
        return embedded(trial, recipe)

    monkeypatch.setattr(RecipeTrial, "_embedded", spy)
    return seen


def notes(table):
    return "\n".join(table.result.runs[0].manifest.data.reading)


def test_separation_is_the_gap_in_the_strangers_standard_deviations():
    vectors, person = np.random.default_rng(0).normal(size=(7, 4)), np.array([5, 5, 2, 2, 2, 9, 9])
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    pairs = [(a, b) for a in range(7) for b in range(7) if a != b]
    others = [unit[a] @ unit[b] for a, b in pairs if person[a] != person[b]]
    own = [[unit[a] @ unit[b] for a, b in pairs if person[a] == person[b] == p] for p in (2, 5, 9)]
    expected = [(np.mean(each) - np.mean(others)) / np.std(others) for each in own]
    assert separations(vectors, person) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "recipe"),
    [
        ({}, RIGHT),
        ({"low": -1.0, "high": 0.0, "plane": 2}, "colour='rgb', mean=127.5, scale=0.00784314"),
        ({"low": 0.45, "high": 0.55}, "colour='bgr', mean=0.0, scale=0.00392157"),
    ],
)
def test_the_recipe_is_found_and_written_out_with_its_lead(model, recipe, tmp_path):
    file = write_model(tmp_path / "net.onnx", **model)
    table = bench.run(data=people(), rep=f"onnx(file={file}, align='none')", metric="cosine")
    assert recipe in table["representation_spec"][0]
    assert table["map"][0] > 0.95
    lines = re.findall(r"\n  (.*) \(mAP (.*), separation (.*)\)", notes(table))
    assert recipe in lines[0][0]
    assert float(lines[0][2]) > float(lines[1][2]) >= float(lines[2][2])


def test_people_are_set_aside_for_the_trial_and_a_whole_recipe_tests_everyone(file, tried_on):
    table = bench.run(data=people(), rep=f"onnx(file={file}, align='none')", metric="cosine")
    assert f"{len(tried_on)} people who are not tested" in notes(table)
    images, labels = people()
    images[~np.isin(labels, [*tried_on])] = 128
    blanked = bench.run(data=(images, labels), rep=f"onnx(file={file}, align='none')")
    assert blanked["map"].max() < 0.5  # so it is the others who are tested
    assert notes(blanked).endswith(notes(table).partition("blue.onnx")[2])
    whole = bench.run(data=people(), rep=table["representation_spec"][0], metric="cosine")
    assert (table["protocol"][0], whole["protocol"][0]) == ("disjoint", "leave_one_out")


def test_where_all_are_tested_each_half_must_choose_the_winner(file):
    flags = {"rep": f"onnx(file={file}, align='none')", "protocol": "leave_one_out"}
    images, labels = people()
    assert "each half of them chose the same" in notes(bench.run(data=(images, labels), **flags))
    few = bench.run(data=people(10), rep=flags["rep"])  # too few to spare any
    assert (few["protocol"][0], "each half" in notes(few)) == ("leave_one_out", True)
    odd = np.arange(len(images)) // 3 % 2 == 1
    images[odd] = images[odd][..., ::-1]
    with pytest.raises(InputError, match="no known recipe clearly wins"):
        bench.run(data=(images, labels), **flags)


def test_a_model_that_no_recipe_suits_stops_with_those_tried(tmp_path):
    file = write_model(tmp_path / "green.onnx", plane=1)
    with pytest.raises(InputError, match=r"(?s)clearly wins.*colour='bgr'.*\(mAP"):
        bench.run(data=people(), rep=f"onnx(file={file}, align='none')")


def test_too_few_people_stop_with_the_known_recipes(file):
    with pytest.raises(InputError, match=r"(?s)which align, colour, mean, scale.*\(adaface\)"):
        bench.run(data=people(5), rep=f"onnx(file={file})")
    assert len(bench.run(data=people(5), rep=f"onnx(file={file}, align='none', {RIGHT})"))


def test_without_a_detector_the_images_are_not_taken_to_be_aligned(file):
    images, labels = people()
    with pytest.raises(InputError, match=r"face_detection_yunet.*align='none'"):
        bench.run(data=(images[:, :100], labels), rep=f"onnx(file={file}, {RIGHT})")


def test_the_alignment_is_found_too(file, tmp_path):
    rng, rows = np.random.default_rng(0), []
    points = np.array([(p.real, p.imag) for p in TEMPLATES["arcface"].points])
    for n, (image, person) in enumerate(zip(*people(), strict=True)):
        corner, photo = rng.integers(0, 60, 2), Image.new("RGB", (180, 180), "grey")
        photo.paste(Image.fromarray(image), corner.tolist())
        photo.save(tmp_path / f"{n}.png")
        rows.append([f"{n}.png", person, *(points + corner).ravel()])
    landmarks = [f"{axis}{n}" for n in range(1, 6) for axis in "xy"]
    pd.DataFrame(rows, columns=["path", "person", *landmarks]).to_csv(
        tmp_path / "t.csv", index=False
    )
    table = bench.run(data=tmp_path / "t.csv", rep=f"onnx(file={file})", metric="cosine")
    assert table["map"][0] > 0.95
    assert re.search(r"\n  align='(\w+)'", notes(table))[1] != "none"


def test_a_clearly_worse_recipe_stops_unless_it_is_meant(file):
    wrong = f"file={file}, align='none', mean=0.0, scale=1.0"
    with pytest.raises(InputError, match=rf"(?s)clearly worse.*'rgb'.*{RIGHT}.*check=False"):
        bench.run(data=people(), rep=f"onnx({wrong}, colour='rgb')")
    kept = bench.run(data=people(), rep=f"onnx({wrong}, colour='rgb', check=False)")
    assert kept["map"].max() < 0.5
    both = bench.run(data=people(), rep=f"onnx({wrong}, colour=['rgb', 'bgr'])", metric="cosine")
    assert both["map"].min() < 0.5 < both["map"].max()


def test_a_model_inside_a_longer_spec_is_settled(file):
    rep = f"fuse(mirror(onnx(file={file}, align='none')), lbp) | l2norm"
    assert RIGHT in bench.run(data=people(), rep=rep, metric="l2")["representation_spec"][0]


def test_a_name_that_does_not_suit_its_file_stops(file):
    with pytest.raises(InputError, match=rf"(?s)adaface.* does not suit its file.*{RIGHT}"):
        bench.run(data=people(), rep=f"adaface(file={file})", aligned=True)


@pytest.mark.parametrize(
    "command",
    [
        ["run", "--data"],
        ["calibrate", "--fmr", "0.1", "--data"],
        ["audit", "--data"],
        ["enrol", "--out", "gallery"],
        ["cluster", "--out", "groups"],
        ["search", "query.png", "--data"],
    ],
    ids=lambda command: command[0],
)
def test_every_command_settles_and_checks_the_recipe(command, file, data, bench_command):
    Image.fromarray(people()[0][0]).save("query.png")
    start = f"onnx(file={file}, align='none'"
    status, *said = bench_command(*command, data, "--rep", f"{start}, colour='rgb', scale=1)")
    assert status != 0
    assert "clearly worse" in "".join(said)
    status, *said = bench_command(*command, data, "--rep", f"{start})")
    assert status == 0
    assert RIGHT in " ".join("".join(said).split())


def test_a_saved_pipeline_keeps_the_recipe_that_won(file, tmp_path):
    images, labels = people()
    pipeline = bench.fit((images, labels), rep=f"onnx(file={file}, align='none')", metric="cosine")
    pipeline.save(tmp_path / "saved.npz")
    distances = bench.load_pipeline(tmp_path / "saved.npz").distances(images[::3], images[1::3])
    assert np.array_equal(distances.argmin(axis=1), np.arange(20))


def test_a_real_network_is_given_arcfaces_recipe_and_is_refused_anothers(real_data):
    if not (MOBILEFACENET.is_file() and YUNET.is_at_hand()):
        pytest.skip("FACEBENCH_MODELS lacks YuNet or mobilefacenet.onnx")
    photos, start = real_data / "lfw_photos", "onnx(file='mobilefacenet.onnx'"
    pixels = "colour='rgb', mean=127.5, scale=0.00784314"
    table = bench.run(data=photos, rep=f"{start})", metric="cosine")
    assert table["representation_spec"][0] == f"{start}, {pixels}, align='arcface')"
    with pytest.raises(InputError, match=r"(?s)clearly worse.*'none'.*'arcface'"):
        bench.run(data=photos, rep=f"{start}, {pixels}, align='none')")
