"""Face networks by name. Each name carries the recipe that its makers use."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import PositiveInt

from bench.arrays import Array
from bench.detection.model_files import model_path, state_of
from bench.detection.sessions import EXTRA, session
from bench.detection.templates import TEMPLATES, Alignment, Template
from bench.errors import InputError
from bench.registry import Estimator, representation
from bench.representations.models.network import Network
from bench.representations.models.network_recipes import (
    ADAFACE,
    ARCFACE,
    FACENET,
    SFACE,
    SFACE_FILE,
    Recipe,
)

_TRAITS = {"images": True, "colour": True, "fixed": True, "pretrained": True, "extra": EXTRA}


class NamedNetwork(Estimator):
    """``onnx`` with its recipe filled in."""

    recipe: ClassVar[Recipe]

    file: str | None = None
    align: Alignment | None = None
    output: str | None = None
    batch: PositiveInt = 32

    @classmethod
    def files(cls, arguments: Mapping[str, Any]) -> list[Path]:
        return Network.files(cls(**arguments).as_onnx())

    @classmethod
    def template(cls, arguments: Mapping[str, Any]) -> Template | None:
        return Network.template(cls(**arguments).as_onnx())

    def as_onnx(self) -> dict[str, Any]:
        """The arguments with which ``onnx`` does the same."""
        path = self._path()
        opened, recipe, output = session(path), self._recipe_for(path), self.output
        if output is None and recipe.output is not None:
            output = opened.get_outputs()[recipe.output].name
        is_free = any(not isinstance(side, int) for side in opened.get_inputs()[0].shape[2:3])
        size = (TEMPLATES[recipe.align].size,) * 2 if is_free else None
        pixels = {"colour": recipe.colour, "mean": recipe.mean, "scale": recipe.scale}
        given = {"file": str(path), "size": size, "output": output, "batch": self.batch}
        return given | pixels | {"align": self.align or recipe.align}

    def _path(self) -> Path:
        if self.file is None:
            raise InputError(
                f"{self._name} needs your own copy of the model, in ONNX format: "
                f"{self._name}(file='model.onnx'). Only sface is downloaded."
            )
        return model_path(self.file)

    def _recipe_for(self, path: Path) -> Recipe:
        return self.recipe

    def _fit(self, X: Array, y: Array) -> None:
        self.network_ = Network(**self.as_onnx()).fit(np.empty((0, *X.shape[1:]), X.dtype))
        self.notes_ += [self.network_.notes_[0], self.recipe.licence]

    def transform(self, X: Array) -> Array:
        return self.network_.transform(X)


@representation("sface", **_TRAITS)
class SFace(NamedNetwork):
    """OpenCV's SFace (Zhong et al. 2021), downloaded unless ``file`` or FACEBENCH_MODELS has it.

    The central face is cut to ArcFace's template, 112×112, and fed as RGB from 0 to 255.
    ``align='none'`` says that the images are aligned already.
    """

    recipe = SFACE

    def _path(self) -> Path:
        return SFACE_FILE.path(self.file)


@representation("arcface", **_TRAITS)
class ArcFace(NamedNetwork):
    """An ArcFace-style network (Deng et al. 2019), such as InsightFace's, from its ONNX ``file``.

    The central face is cut to ArcFace's template, 112×112, and fed as RGB from -1 to 1, unless the
    model scales its own input. ``align='none'`` says that the images are aligned already.
    """

    recipe = ARCFACE

    def _recipe_for(self, path: Path) -> Recipe:
        inside = _scales_its_input(path, state_of(path))
        return replace(ARCFACE, mean=0.0, scale=1.0) if inside else ARCFACE


@representation("adaface", **_TRAITS)
class AdaFace(NamedNetwork):
    """An AdaFace network (Kim et al. 2022), from its ONNX ``file``.

    The central face is cut to ArcFace's template, 112×112, and fed as BGR from -1 to 1.
    ``align='none'`` says that the images are aligned already.
    """

    recipe = ADAFACE


@representation("facenet", **_TRAITS)
class FaceNet(NamedNetwork):
    """A FaceNet network (Schroff et al. 2015), Sandberg's or facenet-pytorch's, from its ``file``.

    The central face is stretched to fill 160×160, and fed as RGB, (pixel - 127.5) / 128.
    ``align='none'`` says that the images are cut so already.
    """

    recipe = FACENET


@functools.lru_cache(maxsize=8)
def _scales_its_input(path: Path, state: object) -> bool:
    """InsightFace's exports from MXNet begin by subtracting the mean and multiplying."""
    import onnx

    if path.suffix == ".ort":  # onnxruntime's own format, which onnx cannot read
        return False
    nodes = onnx.load_model_from_string(path.read_bytes()).graph.node
    first = [node.op_type for node in nodes if node.op_type not in ("Constant", "Identity", "Cast")]
    return first[:2] in (["Sub", "Mul"], ["Sub", "Div"])
