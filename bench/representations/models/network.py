"""Embeddings from a neural network in ONNX format."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from bench.arrays import Array
from bench.errors import InputError
from bench.registry import Estimator, representation
from bench.representations.chain import as_grey
from bench.representations.models.network_files import model_path, weight_files
from bench.representations.models.network_graph import Graph, load_graph
from bench.representations.sizes import check_features

Side = Annotated[int, Field(ge=1, le=4096)]
PerChannel = float | tuple[float, float, float]
_EXTRA = ("onnx", "onnxruntime")
_BATCH_PIXELS = 2**24
_WHITES = np.array([1.0, 255.0, 65535.0])


def _white_above(brightest: Array) -> Array:
    """The usual full scale that holds these values, allowing for interpolation's overshoot."""
    return _WHITES[np.searchsorted(1.5 * _WHITES[:-1], brightest)]


@representation("onnx", images=True, colour=True, learned=False, pretrained=True, extra=_EXTRA)
class Network(Estimator):
    """Embeddings from an ONNX model: a local ``file``, or one in a Hugging Face ``repo``.

    The default is OpenCV's SFace. Each image is brought to 0-255, resized to ``size`` (height,
    width), put in ``colour`` order, and fed as ``(pixel - mean) * scale``. ``white`` is the data's
    own brightest possible value. ``size`` and ``layout`` are read from the model where it fixes
    them.
    """

    file: str | None = None
    repo: str | None = None
    revision: str | None = None
    size: tuple[Side, Side] | None = None
    colour: Literal["rgb", "bgr"] = "rgb"
    mean: PerChannel = 0.0
    scale: PerChannel = 1.0
    white: PositiveFloat | None = None
    layout: Literal["nchw", "nhwc"] | None = None
    output: str | None = None
    batch: PositiveInt = 32

    @staticmethod
    def files(arguments: dict[str, Any]) -> list[Path]:
        """The model and the weights that it names, once it is known to suit the arguments."""
        network = Network(**arguments)
        path = model_path(network.file, network.repo, network.revision)
        network._graph(path)
        return [path, *weight_files(path).values()]

    def _graph(self, path: Path) -> Graph:
        graph = load_graph(path, self.layout, self.size, self.output)
        if graph.channels == 1 and (np.ndim(self.mean) or np.ndim(self.scale)):
            raise InputError(
                f"onnx: {path.name} takes grey images, so give one mean and one scale."
            )
        if graph.dtype == np.uint8 and (np.any(self.mean) or np.any(np.not_equal(self.scale, 1))):
            raise InputError(f"onnx: {path.name} takes whole pixels, so give no mean or scale.")
        return graph

    def _fit(self, X: Array, y: Array) -> None:
        if self.size:
            check_features("onnx's resizing", self.size[0] * self.size[1], "give a smaller size")
        self.path_ = model_path(self.file, self.repo, self.revision)
        self._graph(self.path_)
        self.white_ = self.white
        if self.white_ is None and X.dtype == np.uint8:
            self.white_ = 255.0
        elif self.white_ is None and len(X):
            self.white_ = float(_white_above(X.max()))
            self.notes_.append(f"onnx took {self.white_:g} as white; set white= if it is not.")
        elif self.white_ is None:
            self.notes_.append("onnx took 1, 255 or 65535 as white, face by face; set white=.")

    def transform(self, X: Array) -> Array:
        graph = self._graph(self.path_)
        height, width = graph.size or X.shape[1:3]
        size = graph.batch or min(self.batch, max(1, _BATCH_PIXELS // (height * width)))
        batches = (self._prepared(X[i : i + size], graph) for i in range(0, len(X), size))
        return np.concatenate([graph.run(batch) for batch in batches])

    def _prepared(self, X: Array, graph: Graph) -> Array:
        """``(n, h, w, channels)``, as the model wants its values."""
        from skimage.transform import resize

        if X.min() < 0:
            raise InputError("onnx needs pixels, and these images have negative values.")
        white = self.white_ or _white_above(X.reshape(len(X), -1).max(axis=1))
        X = X.astype(np.float32)
        X = X if X.ndim == 4 and graph.channels == 3 else as_grey(X)[..., None]
        X *= np.reshape(255 / white, (-1, 1, 1, 1))
        if graph.size and graph.size != X.shape[1:3]:
            planes = np.moveaxis(X, 3, 1).reshape(-1, *X.shape[1:3])
            # Plain bilinear, as OpenCV prepares most models' images.
            resized = [resize(p, graph.size, 1, "edge", anti_aliasing=False) for p in planes]
            X = np.moveaxis(np.reshape(resized, (len(X), -1, *graph.size)), 1, 3)
        X = np.broadcast_to(X, (*X.shape[:3], graph.channels))
        X = X[..., ::-1] if self.colour == "bgr" else X
        return (X - np.array(self.mean, np.float32)) * np.array(self.scale, np.float32)
