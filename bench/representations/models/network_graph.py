"""An ONNX model's session, and what its input requires."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.arrays import Array
from bench.errors import InputError, nearest
from bench.representations.models.network_files import first_line, loadable, state_of, weight_files

_DTYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}


@dataclass(frozen=True)
class Graph:
    """A loaded model. ``batch`` and ``size`` are None where any will do."""

    name: str
    session: Any
    output: str
    dtype: type
    channels: int
    channels_first: bool
    batch: int | None
    size: tuple[int, int] | None

    def run(self, images: Array) -> Array:
        """``(n, h, w, channels)`` to a row for each. A short batch is padded if it must be."""
        count = len(images)
        images = np.pad(images, [(0, (self.batch or count) - count), (0, 0), (0, 0), (0, 0)])
        images = np.rint(images.clip(0, 255)) if self.dtype == np.uint8 else images
        images = np.moveaxis(images, 3, 1) if self.channels_first else images
        images = np.ascontiguousarray(images, self.dtype)
        feed = {self.session.get_inputs()[0].name: images}
        try:
            (out,) = self.session.run([self.output], feed)
        except Exception as error:  # onnxruntime's errors share no narrower class
            raise InputError(
                f"onnx: {self.name} failed on input of shape {images.shape} ({first_line(error)}). "
                "Check size=, or try batch=1."
            ) from None
        if len(images) > 1 and np.shape(out)[:1] != (len(images),):
            raise InputError(
                f"onnx: output '{self.output}' of {self.name} has shape {np.shape(out)} for "
                f"{len(images)} images. Choose another with output=, or try batch=1."
            )
        return np.asarray(out, np.float32).reshape(len(images), -1)[:count]


@functools.lru_cache(maxsize=2)
def _session(path: Path, state: object, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # failures are raised; older exports warn at length
    try:
        return onnxruntime.InferenceSession(loadable(path), options, ["CPUExecutionProvider"])
    except Exception as error:
        raise InputError(f"onnx: cannot load {path.name}: {first_line(error)}.") from None


def _thread_limit() -> int:
    """onnxruntime has its own pool, so it is told the limit that the process's other pools have."""
    from threadpoolctl import ThreadpoolController

    from ilmnn._threads import allowed_threads

    return allowed_threads(ThreadpoolController())


def load_graph(
    path: Path, layout: str | None, size: tuple[int, int] | None, output: str | None
) -> Graph:
    """The model, checked against what the spec says of it."""
    session = _session(path, state_of(path, *weight_files(path).values()), _thread_limit())
    inputs, outputs = session.get_inputs(), [out.name for out in session.get_outputs()]
    if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in _DTYPES:
        found = ", ".join(f"{one.name} {one.type} {one.shape}" for one in inputs)
        raise InputError(f"onnx: {path.name} must take one batch of images, and it takes: {found}.")
    if output is None and len(outputs) > 1:
        raise InputError(f"onnx: choose one of {path.name}'s outputs with output=: {outputs}.")
    if output is not None and output not in outputs:
        raise InputError(f"onnx: {path.name} has no output '{output}'. {nearest(output, outputs)}")
    shape = [side if isinstance(side, int) and side > 0 else None for side in inputs[0].shape]
    by_channels_last = shape[1] not in (1, 3) and shape[3] in (1, 3)
    channels_first = layout == "nchw" if layout else not by_channels_last
    channels, height, width = shape[1:] if channels_first else (shape[3], *shape[1:3])
    if channels not in (1, 3, None):
        raise InputError(
            f"onnx: {path.name} takes {inputs[0].shape}, which as "
            f"{'nchw' if channels_first else 'nhwc'} has {channels} channels, not 1 or 3. "
            "Check layout=."
        )
    if size and size != (height or size[0], width or size[1]):
        raise InputError(f"onnx: {path.name} takes {inputs[0].shape}, which size={size} is not.")
    if not size and bool(height) != bool(width):
        raise InputError(f"onnx: {path.name} fixes only one side of its images, so give size=.")
    return Graph(
        name=path.name,
        session=session,
        output=output or outputs[0],
        dtype=_DTYPES[inputs[0].type],
        channels=channels or 3,
        channels_first=channels_first,
        batch=shape[0],
        size=size or ((height, width) if height and width else None),
    )
