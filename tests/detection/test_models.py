"""Finding and opening models, and the crops that they take."""

import hashlib
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from skimage import data
from skimage.transform import estimate_transform, warp

from bench.detection import sessions
from bench.detection.detections import FIVE, Detection
from bench.detection.model_files import ModelFile
from bench.detection.templates import TEMPLATES
from bench.errors import InputError

MODEL = ModelFile("some/repo", "net.onnx", hashlib.sha256(b"published").hexdigest())
ARCFACE = [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366)]
ARCFACE += [(41.5493, 92.3655), (70.7299, 92.2041)]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """What the hub serves, by repository and name. FACEBENCH_MODELS is ``tmp_path``."""
    pytest.importorskip("huggingface_hub")
    served = {}
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *names: served[names])
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", lambda url, timeout: None)
    monkeypatch.setenv("FACEBENCH_MODELS", str(tmp_path))
    return served


def test_a_model_comes_from_its_file_then_the_folder_then_the_hub(hub, tmp_path):
    for name, content in {"fetched": b"published", "mine": b"another version"}.items():
        (tmp_path / name).write_bytes(content)
    hub["some/repo", "net.onnx"] = tmp_path / "fetched"
    assert (MODEL.is_at_hand(), MODEL.path().name) == (False, "fetched")
    (tmp_path / "net.onnx").write_bytes(b"published")
    assert (MODEL.is_at_hand(), MODEL.path().name) == (True, "net.onnx")
    assert MODEL.path(str(tmp_path / "mine")) == MODEL.path("mine") == tmp_path / "mine"


@pytest.mark.parametrize("name", ["fetched", "net.onnx"])
def test_a_file_with_another_checksum_is_refused(name, hub, tmp_path):
    hub["some/repo", "net.onnx"] = tmp_path / "fetched"
    (tmp_path / name).write_bytes(b"cut sho")
    with pytest.raises(InputError, match=f"{name} is not the published"):
        MODEL.path()


def test_without_the_hub_the_error_says_which_file_to_put_where(hub, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"co/some/repo/resolve/main/net\.onnx") as error:
        MODEL.path()
    assert f"save it as {tmp_path / 'net.onnx'}" in str(error.value)
    monkeypatch.delenv("FACEBENCH_MODELS")
    with pytest.raises(InputError, match=r"FOLDER/net\.onnx, with FACEBENCH_MODELS=FOLDER"):
        MODEL.path()


@pytest.mark.parametrize(
    ("installed", "starts", "said"),
    [
        (["Azure", "CPU"], True, "CPUExecutionProvider."),
        (["Tensorrt", "CUDA", "CPU"], True, "CUDAExecutionProvider."),
        (["CUDA", "CPU"], False, "CPUExecutionProvider, because CUDAExecutionProvider is install"),
    ],
)
def test_a_gpu_is_asked_for_and_what_ran_is_said(installed, starts, said, tmp_path, monkeypatch):
    runtime = pytest.importorskip("onnxruntime")

    def opened(model, options, providers):
        return SimpleNamespace(get_providers=lambda: providers if starts else providers[-1:])

    names = [f"{name}ExecutionProvider" for name in installed]
    monkeypatch.setattr(runtime, "get_available_providers", lambda: names)
    monkeypatch.setattr(runtime, "InferenceSession", opened)
    (tmp_path / "net.onnx").write_bytes(b"")
    assert f"Runtime's {said}" in sessions.provider_note(
        "n", sessions.session(tmp_path / "net.onnx")
    )


@pytest.mark.parametrize("shift", [(0, 0), (-200, -90), (900, 0)])
def test_arcfaces_crop_is_scikit_images_similarity_warp(shift):
    """As InsightFace cuts it, here of a half-turned face, and across the photo's edge."""
    photo = data.astronaut()
    points = np.add([(204, 100), (246, 108), (236, 127), (200, 143), (238, 151)], shift)
    face = Detection((0, 0, 1, 1), None, dict(zip(FIVE, points.tolist(), strict=True)))
    onto = estimate_transform("similarity", points, np.array(ARCFACE))
    expected = warp(photo, onto.inverse, output_shape=(112, 112), order=1, preserve_range=True)
    frame = TEMPLATES["arcface"].frame(face)
    assert_allclose([frame.inside(*point) for point in points], onto(points), atol=1e-6)
    assert np.quantile(np.abs(frame.cut(photo) - expected), 0.98) <= 1


@pytest.mark.parametrize("size", [160, 80])
def test_facenets_crop_is_stretched_to_put_a_face_on_its_template(size):
    template, photo = TEMPLATES["facenet"].resized(size), np.zeros((400, 400), np.uint8)
    points = [(round(p.real / 1.24 + 99), round(p.imag + 50)) for p in TEMPLATES["facenet"].points]
    for x, y in points:
        photo[y - 3 : y + 4, x - 3 : x + 4] = 255
    crop = template.frame(Detection((0, 0, 1, 1), None, dict(zip(FIVE, points, strict=True))))
    assert all(crop.cut(photo)[round(p.imag), round(p.real)] > 200 for p in template.points)
