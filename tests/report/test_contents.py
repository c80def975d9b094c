"""What the file holds, what it leaves out, and how large it gets."""

import base64
import io
import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from bench.report.boards import boards_of
from bench.report.content import content_of
from bench.report.embedding import Embedder, packed
from bench.report.examples import faces_in
from bench.report.pictures import thumbnails_of


def test_only_the_faces_that_are_shown_are_embedded(builder, written):
    toy = builder(people=100)
    toy.cell("raw", "l2")
    run = written(toy.run()).runs[0]
    shown = {str(row) for row in faces_in(run["cells"][0]["examples"])}
    assert set(run["faces"]) == shown
    [errors] = run["boards"][0]["sections"]["errors"][0]["exhibits"]
    listed = {str(row) for column in errors["table"]["columns"] for row in column.get("faces", ())}
    assert set(run["pictures"]) == shown | listed
    assert 40 < len(shown) < 100


@pytest.mark.parametrize("shape", [(20, 16), (21, 15, 3), (130, 90)])
def test_each_thumbnail_is_its_face(builder, shape):
    toy = builder(people=20, shape=shape)
    toy.faces["thumbnail_rows"] = toy.rows[10:]
    toy.faces["thumbnails"] = np.array([np.full(shape, 2 * row, "u1") for row in toy.rows[10:]])
    pictures = thumbnails_of(toy.run(), toy.rows[::-1].tolist(), room=10**6)
    assert set(pictures) == set(range(10, 100))
    for row, url in pictures.items():
        face = np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))
        assert max(face.shape[:2]) == min(shape[0], 64)
        assert np.abs(face.astype(int) - 2 * row).max() <= 1


def test_without_thumbnails_no_picture_remains(crossed, written):
    report = written(crossed.run())
    faces = len(report.runs[0]["faces"])
    assert json.dumps(report.runs).count("data:image") == faces + 4
    assert report.markup.count("data:image") == 6
    report = written(crossed.run(), thumbnails=False)
    assert "data:image" not in json.dumps(report.runs) + report.markup
    assert "No faces and no learned pictures" in report.words
    assert report.cells[1]["spectrum"][0]["figure"]["series"][0]["y"] == [1, 0.5, 0.25]


def test_content_stays_within_its_room_and_says_what_it_leaves_out(builder):
    toy = builder(people=60, shape=(64, 48))
    pictures = ({"directions": own} for own in toy.random.normal(size=(36, 6, 64, 48)))
    sweep = {
        toy.cell(f"pca(dim={d})", "lda", arrays=own): {"pca.dim": d}
        for d, own in enumerate(pictures)
    }
    toy.experiment("Size", sweep)
    worst_but_alone = toy.cell("raw", "l2", 3.0)
    content = content_of(boards_of([toy.run()]), room=500_000, embed=Embedder(), thumbnails=True)
    cells, leaderboard = content["cells"], content["boards"][0]["leaderboards"][0]
    detailed = sum("detailed" in cell for cell in cells)
    assert 450_000 < len(packed(content)) <= 500_000
    (scores, *_) = (c for c in leaderboard["table"]["columns"] if c["kind"] == "measure")
    assert len([value for value in scores["values"] if value]) == 37
    assert "detailed" in cells[worst_but_alone]
    assert f"examples for {detailed} of the 37 scored pipelines" in content["limits"][1]
    assert "the others appear by name" in content["limits"][2]


def test_weights_are_averaged_over_trials_at_one_scale(builder, written):
    toy = builder()
    trials = [{"group_weights": np.array(w)} for w in ([1.0, 3.0], [100.0, 100.0])]
    toy.cell("patches", "ilmnn", task="classification", arrays=trials)
    (bars,) = written(toy.run()).cells[0]["weights"][0]["figure"]["series"]
    assert (bars["y"], bars["name"].endswith("over 2 trials")) == ([0.75, 1.25], True)
    assert np.subtract(bars["high"], bars["y"]) == pytest.approx([0.354] * 2, abs=1e-3)


def test_the_report_imports_no_method_and_no_data():
    modules = subprocess.check_output(
        [sys.executable, "-c", "import sys, bench.report.page; print(*sys.modules)"], text=True
    )
    assert not {"sklearn", "numba", "plotly", "matplotlib", "bench.registry", "bench.data"} & {
        *modules.split()
    }
    assert not {"scipy.stats", "PIL"} & {*modules.split()}
