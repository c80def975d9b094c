"""How known networks want their images. A model's file does not say."""

from dataclasses import dataclass
from typing import Any, Literal

from bench.detection.model_files import ModelFile
from bench.detection.templates import Alignment

Colour = Literal["rgb", "bgr"]
PerChannel = float | tuple[float, float, float]
SETTINGS = ("align", "colour", "mean", "scale")


@dataclass(frozen=True)
class Recipe:
    """A face is cut as ``align`` says, put in ``colour`` order and fed as (pixel - mean) * scale.

    Attributes:
        output: Which of the model's outputs is the embedding, if it may have several.
        licence: What its makers say of their trained models.
    """

    align: Alignment
    colour: Colour
    mean: PerChannel
    scale: PerChannel
    output: int | None = None
    licence: str = ""

    @property
    def arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SETTINGS}

    def __str__(self) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())


SFACE_FILE = ModelFile(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec.onnx",
    "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
)
# OpenCV, modules/objdetect/src/face_recognize.cpp.
SFACE = Recipe("arcface", "rgb", 0.0, 1.0, licence="OpenCV's SFace model is under Apache 2.0.")
# InsightFace, python-package/insightface/model_zoo/arcface_onnx.py.
ARCFACE = Recipe(
    "arcface",
    "rgb",
    127.5,
    0.00784314,
    licence="InsightFace's own ArcFace models are for non-commercial research only.",
)
# mk-minchul/AdaFace, inference.py. Its second output is the embedding's length.
ADAFACE = Recipe(
    "arcface",
    "bgr",
    127.5,
    0.00784314,
    output=0,
    licence="AdaFace's code is under the MIT licence; its models' training sets are for research.",
)
# davidsandberg/facenet, src/align/align_dataset_mtcnn.py, and its models of 2018.
FACENET = Recipe(
    "facenet",
    "rgb",
    127.5,
    1 / 128,
    licence="FaceNet's code is under the MIT licence; its models' training sets are for research.",
)
AS_IT_IS = Recipe("none", "rgb", 0.0, 1.0)
# Also in use: 0 to 1; and by networks of other sizes, ImageNet's and VGGFace2's normalisation.
_SCALES = [(ARCFACE.mean, ARCFACE.scale), (0.0, 1.0), (0.0, 0.00392157)]
_OTHER_SCALES = [
    ((123.675, 116.28, 103.53), (0.017125, 0.017507, 0.017429)),
    ((91.4953, 103.8827, 131.0912), 1.0),
]
_NAMED = {"arcface": ARCFACE, "adaface": ADAFACE, "facenet": FACENET, "sface": SFACE}
LISTED = "".join(f"\n  {recipe} ({name})." for name, recipe in _NAMED.items())


def options(alignments: list[str], of_faces: bool) -> list[list[dict[str, Any]]]:
    """The known values of each setting, the commonest first. ``of_faces``: it has such a size."""
    scales = _SCALES + _OTHER_SCALES * (not of_faces)
    return [
        [{"mean": mean, "scale": scale} for mean, scale in scales],
        [{"align": name} for name in alignments],
        [{"colour": "rgb"}, {"colour": "bgr"}],
    ]
