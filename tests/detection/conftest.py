import numpy as np
import pytest
from PIL import Image
from skimage import data


@pytest.fixture
def dlib():
    return pytest.importorskip("dlib")


@pytest.fixture(scope="session")
def portrait():
    """scikit-image's astronaut, whose face is about 90 pixels wide and centred on (83, 116)."""
    return Image.fromarray(data.astronaut()[:220, 140:320])


@pytest.fixture(scope="session")
def lfw_scenes(real_data, tmp_path_factory):
    """Each LFW photo off-centre in a larger picture: (folder, the faces' centres by name)."""
    folder, rng = tmp_path_factory.mktemp("scenes"), np.random.default_rng(0)
    backgrounds = [data.coffee(), data.rocket(), data.chelsea(), data.brick()]
    centres = {}
    for number, file in enumerate(sorted((real_data / "lfw_photos").glob("*/*.jpg"))):
        scene = Image.fromarray(backgrounds[number % 4]).convert("RGB").resize((480, 360))
        left, top = int(rng.choice([5, 225])), int(rng.integers(110))
        scene.paste(Image.open(file), (left, top))
        name = f"{file.parent.name}/{file.name}"
        (folder / file.parent.name).mkdir(exist_ok=True)
        scene.save(folder / name, quality=92)
        centres[name] = left + 125, top + 125
    return folder, centres
