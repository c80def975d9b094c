"""Which representation and which distance find the right face best, by how much, at what cost?

The names below are the whole public interface; the modules behind them may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bench.api.auditing import audit
    from bench.api.calibrating import calibrate
    from bench.api.comparing import compare
    from bench.api.datasets import load
    from bench.api.exporting import export
    from bench.api.inspecting import inspect
    from bench.api.listing import methods
    from bench.api.preparing import prepare
    from bench.api.runs import run
    from bench.api.searching import fit, load_pipeline, search
    from bench.api.stored import write_report
    from bench.data.faces import Faces
    from bench.errors import (
        Caution,
        DataCaution,
        InputError,
        LeakCaution,
        MethodCaution,
        SampleCaution,
        SelectionCaution,
        UndefinedError,
    )
    from bench.protocols.split import Split
    from bench.registry import detector, metric, protocol, representation

__all__ = [
    "Caution",
    "DataCaution",
    "Faces",
    "InputError",
    "LeakCaution",
    "MethodCaution",
    "SampleCaution",
    "SelectionCaution",
    "Split",
    "UndefinedError",
    "audit",
    "calibrate",
    "compare",
    "detector",
    "export",
    "fit",
    "inspect",
    "load",
    "load_pipeline",
    "methods",
    "metric",
    "prepare",
    "protocol",
    "representation",
    "run",
    "search",
    "write_report",
]

_MODULES = {
    "api.auditing": ["audit"],
    "api.calibrating": ["calibrate"],
    "api.datasets": ["load"],
    "api.exporting": ["export"],
    "api.inspecting": ["inspect"],
    "api.listing": ["methods"],
    "api.preparing": ["prepare"],
    "api.runs": ["run"],
    "api.searching": ["fit", "load_pipeline", "search"],
    "api.comparing": ["compare"],
    "api.stored": ["write_report"],
    "data.faces": ["Faces"],
    "protocols.split": ["Split"],
    "registry": ["detector", "metric", "protocol", "representation"],
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for the numerical libraries.
    if name not in __all__:
        raise AttributeError(f"module 'bench' has no attribute '{name}'")
    module = next((module for module, names in _MODULES.items() if name in names), "errors")
    return getattr(import_module(f"bench.{module}"), name)


def __dir__() -> list[str]:
    return __all__
