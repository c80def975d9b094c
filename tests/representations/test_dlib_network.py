import shutil

import numpy as np
import pytest
from skimage import data

import bench
from bench.detection.detectors.dlib_hog import LANDMARKS, NETWORK, model_file
from bench.errors import InputError
from bench.representations.models.dlib_network import DlibNetwork

pytestmark = pytest.mark.dlib
dlib = pytest.importorskip("dlib")


@pytest.fixture(scope="module")
def photo():
    return data.astronaut()[:250, 100:350].copy()


def embedded(*images):
    """As a command does it: each face is found and aligned first."""
    labels = [f"p{n}" for n in range(len(images) + 1)]
    return bench.fit(
        (np.stack([*images, images[0]]), labels), rep="dlib", metric="l2"
    ).gallery.values[:-1]


def test_it_agrees_with_dlibs_own_pipeline(photo):
    (box,) = dlib.get_frontal_face_detector()(photo)
    shape = dlib.shape_predictor(str(model_file(LANDMARKS, None)))(photo, box)
    network = dlib.face_recognition_model_v1(str(model_file(NETWORK, None)))
    own = np.array(network.compute_face_descriptor(photo, shape))
    # Two photos of one person are about 0.45 apart, and swapped colours move a face by 0.3.
    assert np.linalg.norm(embedded(photo)[0] - own) < 0.1


def test_the_scale_of_the_pixels_makes_no_difference(photo):
    whole, *others = map(embedded, (photo, photo / 255, photo * 1.0))
    np.testing.assert_allclose(others, [whole] * 2, atol=0.01)


def test_an_image_without_a_face_is_reported():
    with pytest.warns(UserWarning, match="no face"):
        embedded(data.brick()[:100, :100])


def test_weights_come_from_the_named_folder(photo, tmp_path):
    named = DlibNetwork(str(tmp_path))
    shutil.copy(model_file(LANDMARKS, None), tmp_path)
    with pytest.raises(InputError, match=f"has no {NETWORK}"):
        bench.run(rep=f"dlib(weights={str(tmp_path)!r})", metric="l2")
    (tmp_path / NETWORK).write_text("cut short")
    with pytest.raises(InputError, match="cannot read"):
        named.transform(photo[None])
    shutil.copy(model_file(NETWORK, None), tmp_path)
    assert np.array_equal(named.transform(photo[None]), DlibNetwork().transform(photo[None]))


def test_it_gives_the_stored_embeddings_of_lfws_photos(real_data):
    faces = bench.load(real_data / "lfw_photos")
    with np.load(real_data / "lfw_dlib.npz") as stored:
        known = dict(zip(stored["names"], stored["embeddings"], strict=True))
    expected = [known[name.split("/")[1]] for name in faces.names[::4]]
    gaps = np.linalg.norm(embedded(*faces.samples[::4]) - expected, axis=1)
    assert np.median(gaps) < 0.06
    assert gaps.max() < 0.15


def test_threads_do_not_change_the_embeddings(photo):
    photos = np.stack([np.roll(photo, shift, axis=1) for shift in range(-12, 12)]).repeat(2, 0)
    faces = photos, np.arange(48) // 2
    alone, together = (
        bench.fit(faces, rep="dlib", metric="l2", jobs=jobs, cache=False).gallery.values
        for jobs in (1, 2)
    )
    np.testing.assert_array_equal(alone, together)
