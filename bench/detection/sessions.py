"""Opening a model in ONNX Runtime: on a GPU if it has a provider for one, else on the CPU."""

import functools
from pathlib import Path
from typing import Any

from bench.detection.model_files import first_line, loadable, state_of, weight_files
from bench.errors import InputError

EXTRA = ("onnx", "onnxruntime")
_CPU = "CPUExecutionProvider"
# Each comes only with a build that the user chose for a GPU.
_GPUS = tuple(f"{name}ExecutionProvider" for name in ("CUDA", "MIGraphX", "ROCM", "Dml"))


def session(path: Path, any_size: bool = False) -> Any:
    """onnxruntime has its own pool, so it is told the limit that the process's other pools have.

    ``any_size`` frees the height and width that the file declares.
    """
    from ilmnn._threads import allowed_threads

    state = state_of(path, *weight_files(path).values())
    return _session(path, state, allowed_threads(_thread_pools()), any_size)


@functools.cache
def _thread_pools() -> Any:
    """Finding them takes longer than finding a face. Their limits are read afresh each time."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def provider_note(name: str, opened: Any) -> str:
    """Says what runs the model, which is the CPU if a GPU's provider could not start."""
    provider = opened.get_providers()[0]
    failed = [gpu for gpu in _providers()[:-1] if provider == _CPU]
    why = f", because {failed[0]} is installed but did not start" if failed else ""
    return f"{name} ran on ONNX Runtime's {provider}{why}."


def _providers() -> list[str]:
    import onnxruntime

    return [*(gpu for gpu in _GPUS if gpu in onnxruntime.get_available_providers()), _CPU]


@functools.lru_cache(maxsize=4)
def _session(path: Path, state: object, threads: int, any_size: bool) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # failures are raised; older exports warn at length
    # A detector and a network take turns, and the idle one's threads must not hold the cores.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        model = _of_any_size(path) if any_size else loadable(path)
        return onnxruntime.InferenceSession(model, options, _providers())
    except Exception as error:
        raise InputError(f"Cannot load {path.name}: {first_line(error)}.") from None


def _of_any_size(path: Path) -> bytes:
    import onnx

    model = onnx.load(path)
    height, width = model.graph.input[0].type.tensor_type.shape.dim[2:]
    height.dim_param, width.dim_param = "height", "width"
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return model.SerializeToString()
