"""Saved pipelines, calibrations and prepared folders of a release open, and act as they did."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.pipeline.unpickling import Unpickler

FORMAT2 = Path(__file__).parent / "format2"
DISTANCES = json.loads((FORMAT2 / "pipelines" / "distances.json").read_text("utf-8"))


@pytest.mark.parametrize("name", DISTANCES)
def test_a_saved_pipeline_gives_the_same_distances(name):
    if name.startswith("pickled"):  # a pickle needs libraries as new as those that wrote it
        pytest.importorskip("numpy", minversion="2")
    path = FORMAT2 / "pipelines" / f"{name}.npz"
    pipeline = bench.load_pipeline(path, allow_pickle=name.startswith("pickled"))
    samples = bench.load(FORMAT2.parent / "format1" / "faces.npz").samples
    found = pipeline.distances(samples[:2], samples[2:20])
    np.testing.assert_allclose(found, DISTANCES[name], rtol=1e-4, atol=1e-6)


def test_whatever_a_saved_pickle_can_name_is_found():
    for line in (FORMAT2 / "pipelines" / "names.txt").read_text("utf-8").splitlines():
        assert callable(Unpickler(io.BytesIO()).find_class(*line.split())), line


@pytest.mark.parametrize("name", ["pair", "gallery"])
def test_a_calibration_keeps_its_threshold(name):
    folder = FORMAT2 / "calibrations" / name
    stored = json.loads((folder / "calibration.json").read_text("utf-8"))
    pipeline = bench.load_pipeline(folder)
    assert (pipeline.threshold, pipeline.metric) == (stored["threshold"], stored["metric"])
    assert "95 % confidence" in pipeline.promise
    faces = bench.load(FORMAT2 / "a.npz")
    gallery = faces.samples[:90:3], faces.labels[:90:3]
    assert bench.search(faces.samples[3], gallery, pipeline=folder).person[0] == "1"


def test_a_new_calibration_keeps_a_released_one(tmp_path):
    old = FORMAT2 / "calibrations" / "pair"
    folder = shutil.copytree(old, tmp_path / "door")
    bench.calibrate(FORMAT2 / "a.npz", metric="l2", fmr=0.01, out=folder)
    [shelf] = (folder / "earlier").iterdir()
    assert all((shelf / file.name).read_bytes() == file.read_bytes() for file in old.iterdir())


def test_a_prepared_folder_is_read_with_its_failures():
    faces = bench.load(FORMAT2 / "prepared" / "manifest.csv")
    assert faces.samples.shape == (8, 32, 32)
    assert [Path(failure.name).stem for failure in faces.failures] == ["wall"]


def test_a_prepared_folder_can_be_prepared_again(tmp_path):
    folder = shutil.copytree(FORMAT2 / "prepared", tmp_path / "prepared")
    again = bench.prepare(FORMAT2 / "photos", folder, size=32, jobs=1)
    stored = pd.read_csv(FORMAT2 / "prepared" / "manifest.csv")
    assert again.source.tolist() == stored.source.tolist()
    assert again.faces_found.tolist() == stored.faces_found.tolist()
