"""Embeddings from a neural network in ONNX format."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from bench.arrays import Array
from bench.detection.model_files import first_line, model_path, weight_files
from bench.detection.sessions import EXTRA, provider_note, session
from bench.detection.templates import TEMPLATES, Alignment, Template
from bench.errors import InputError, nearest
from bench.registry import Estimator, representation
from bench.representations.chain import as_grey
from bench.representations.models.network_recipes import SFACE_FILE, Colour, PerChannel
from bench.representations.sizes import check_features

_DTYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}
Side = Annotated[int, Field(ge=1, le=4096)]
_BATCH_PIXELS = 2**24
_WHITES = np.array([1.0, 255.0, 65535.0])


class Graph:
    """The model, checked against the spec. ``batch`` and ``size`` are None where any will do."""

    def __init__(self, path: Path, spec: "Network") -> None:
        self.path, self.name, self.session = path, path.name, session(path)
        name, output, inputs = path.name, spec.output, self.session.get_inputs()
        outputs = [out.name for out in self.session.get_outputs()]
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in _DTYPES:
            found = ", ".join(f"{one.name} {one.type} {one.shape}" for one in inputs)
            raise InputError(f"{name} must take one batch of images, and it takes: {found}.")
        if output is None and len(outputs) > 1:
            raise InputError(f"Choose one of {name}'s outputs with output=: {outputs}.")
        if output is not None and output not in outputs:
            raise InputError(f"{name} has no output '{output}'. {nearest(output, outputs)}")
        self.output, self.dtype = output or outputs[0], _DTYPES[inputs[0].type]
        self._read_shape(inputs[0].shape, spec.layout, spec.size)
        self.mean = np.array(spec.mean or 0, np.float32)
        self.scale = np.array(1 if spec.scale is None else spec.scale, np.float32)
        if self.channels == 1 and (self.mean.ndim or self.scale.ndim):
            raise InputError(f"{name} takes grey images, so give one mean and one scale.")
        if self.dtype == np.uint8 and (self.mean.any() or np.any(self.scale != 1)):
            raise InputError(f"{name} takes whole pixels, so give no mean or scale.")

    def _read_shape(self, stated: list, layout: str | None, size: tuple[int, int] | None) -> None:
        takes = f"{self.name} takes {stated}"
        shape = [side if isinstance(side, int) and side > 0 else None for side in stated]
        layout = layout or ("nhwc" if shape[1] not in (1, 3) and shape[3] in (1, 3) else "nchw")
        channels, height, width = shape[1:] if layout == "nchw" else (shape[3], *shape[1:3])
        if channels not in (1, 3, None):
            raise InputError(
                f"{takes}, which as {layout} has {channels} channels, not 1 or 3. Check layout=."
            )
        if size and size != (height or size[0], width or size[1]):
            raise InputError(f"{takes}, which size={size} is not.")
        if not size and bool(height) != bool(width):
            raise InputError(f"{self.name} fixes only one side of its images, so give size=.")
        self.layout, self.batch, self.channels = layout, shape[0], channels or 3
        self.size = size or ((height, width) if height and width else None)

    def run(self, images: Array) -> Array:
        """``(n, h, w, channels)`` to a row for each. A short batch is padded if it must be."""
        count = len(images)
        if self.batch and count < self.batch:
            images = np.pad(images, [(0, self.batch - count), (0, 0), (0, 0), (0, 0)])
        images = np.rint(images.clip(0, 255)) if self.dtype == np.uint8 else images
        images = np.moveaxis(images, 3, 1) if self.layout == "nchw" else images
        images = np.ascontiguousarray(images, self.dtype)
        feed = {self.session.get_inputs()[0].name: images}
        try:
            (out,) = self.session.run([self.output], feed)
        except Exception as error:  # onnxruntime's errors share no narrower class
            raise InputError(
                f"{self.name} failed on input of shape {images.shape} ({first_line(error)}). "
                "Check size=, or try batch=1."
            ) from None
        if len(images) > 1 and np.shape(out)[:1] != (len(images),):
            raise InputError(
                f"Output '{self.output}' of {self.name} has shape {np.shape(out)} for "
                f"{len(images)} images. Choose another with output=, or try batch=1."
            )
        return np.asarray(out, np.float32).reshape(len(images), -1)[:count]


def _white_above(brightest: Array) -> Array:
    """The usual full scale that holds these values, allowing for interpolation's overshoot."""
    return _WHITES[np.searchsorted(1.5 * _WHITES[:-1], brightest)]


@representation("onnx", images=True, colour=True, learned=False, pretrained=True, extra=EXTRA)
class Network(Estimator):
    """Embeddings from an ONNX model: a local ``file``, or one in a Hugging Face ``repo``.

    Each face is cut as ``align`` says, brought to 0-255, resized to ``size`` (height, width), put
    in ``colour`` order, and fed as ``(pixel - mean) * scale``. Of ``align``, ``colour``, ``mean``
    and ``scale``, what is not given is found by trying the known recipes. Unless ``check`` is off,
    one that is given and clearly worse stops the run.
    ``white`` is the data's own brightest possible value. ``size`` and ``layout`` are read
    from the model where it fixes them. Without a ``file`` it is OpenCV's SFace.
    """

    file: str | None = None
    repo: str | None = None
    revision: str | None = None
    size: tuple[Side, Side] | None = None
    # A run settles these four first. A stored pipeline without them meant RGB, 0-255, as it is.
    colour: Colour | None = None
    mean: PerChannel | None = None
    scale: PerChannel | None = None
    white: PositiveFloat | None = None
    layout: Literal["nchw", "nhwc"] | None = None
    output: str | None = None
    batch: PositiveInt = 32
    align: Alignment | None = None
    check: bool = True

    @staticmethod
    def files(arguments: Mapping[str, Any]) -> list[Path]:
        """The model and the weights that it names, once it is known to suit the arguments."""
        path = Network(**arguments).graph().path
        return [path, *weight_files(path).values()]

    @staticmethod
    def template(arguments: Mapping[str, Any]) -> Template | None:
        """The crop that ``transform`` is to be given, or None for the images as they are."""
        network = Network(**arguments)
        if (template := TEMPLATES.get(network.align or "none")) is None:
            return None
        return template.resized(max(network.graph().size or [template.size]))

    def graph(self) -> Graph:
        if self.is_sface and self.revision is None:
            return Graph(SFACE_FILE.path(), self)
        if self.is_sface:
            return Graph(model_path(SFACE_FILE.name, SFACE_FILE.repo, self.revision), self)
        if self.file is None:
            raise InputError(f'onnx: say which model of {self.repo} to use, with file="name.onnx".')
        return Graph(model_path(self.file, self.repo, self.revision), self)

    @property
    def is_sface(self) -> bool:
        repo, name = SFACE_FILE.repo, SFACE_FILE.name
        return (self.repo, self.file) in [(None, None), (repo, None), (repo, name)]

    def _fit(self, X: Array, y: Array) -> None:
        if self.size:
            check_features("onnx's resizing", self.size[0] * self.size[1], "give a smaller size")
        graph = self.graph()
        self.path_ = graph.path
        self.notes_.append(provider_note(graph.name, graph.session))
        self.white_ = self.white
        if self.white_ is None and X.dtype == np.uint8:
            self.white_ = 255.0
        elif self.white_ is None and len(X):
            self.white_ = float(_white_above(X.max()))
            self.notes_.append(f"onnx took {self.white_:g} as white; set white= if it is not.")
        elif self.white_ is None:
            self.notes_.append("onnx took 1, 255 or 65535 as white, face by face; set white=.")

    def transform(self, X: Array) -> Array:
        graph = Graph(self.path_, self)
        height, width = graph.size or X.shape[1:3]
        size = graph.batch or min(self.batch, max(1, _BATCH_PIXELS // (height * width)))
        batches = (self._prepared(X[i : i + size], graph) for i in range(0, len(X), size))
        return np.concatenate([graph.run(batch) for batch in batches])

    def _prepared(self, X: Array, graph: Graph) -> Array:
        """``(n, h, w, channels)``, as the model wants its values."""
        if X.min() < 0:
            raise InputError("onnx needs pixels, and these images have negative values.")
        white = self.white_ or _white_above(X.reshape(len(X), -1).max(axis=1))
        X = X.astype(np.float32)
        X = X if X.ndim == 4 and graph.channels == 3 else as_grey(X)[..., None]
        X *= np.reshape(255 / white, (-1, 1, 1, 1)).astype(np.float32)
        if graph.size and self.align in TEMPLATES and graph.size[1] < X.shape[2] == graph.size[0]:
            # SphereFace's and CosFace's 112×96 crop is the middle of the square one.
            X = X[:, :, (X.shape[2] - graph.size[1]) // 2 :][:, :, : graph.size[1]]
        if graph.size and graph.size != X.shape[1:3]:
            from skimage.transform import resize

            planes = np.moveaxis(X, 3, 1).reshape(-1, *X.shape[1:3])
            # Plain bilinear, as OpenCV prepares most models' images.
            resized = [resize(p, graph.size, 1, "edge", anti_aliasing=False) for p in planes]
            X = np.moveaxis(np.reshape(resized, (len(X), -1, *graph.size)), 1, 3)
        X = np.broadcast_to(X, (*X.shape[:3], graph.channels))
        X = X[..., ::-1] if self.colour == "bgr" else X
        return (X - graph.mean) * graph.scale
