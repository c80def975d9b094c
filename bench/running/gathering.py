"""A suite that gathers whatever networks are at hand, and says how to get the others."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bench.detection.model_files import models_folder
from bench.errors import InputError
from bench.registry import lookup
from bench.representations.face_crop import parted
from bench.running.code_hashes import files_of
from bench.running.plan import named
from bench.spec import Spec
from bench.suites.files import Suite

# The lengths that face embeddings have, and landmarks, ages and boxes do not.
_WIDTHS = (128, 256, 512, 1024, 2048)
_JOINING = (
    "A model of your own joins with --rep \"arcface(file='PATH')\", or adaface, facenet or onnx; "
    "or put it in the folder that FACEBENCH_MODELS names."
)


def gathered(suite: Suite, given: list[str], specs: list[Spec]) -> tuple[Suite, str]:
    """With the ``given`` representations, parsed as ``specs``, in its first experiment.

    Of those that share a name, the first that can run is taken. The text is on what it lacks.
    """
    experiments, lacking, had = suite.filled_in(), {}, set()
    used = {file for spec in specs for step in spec.walk() for file in files_of(step)}
    kept: list[list[str]] = [[] for _ in experiments]
    for experiment, texts in zip(experiments, kept, strict=True):
        for text in experiment.representations:
            spec, name = named(text, "representation", {})
            try:
                if (name := name or text) not in had:
                    used.update(_files(spec))
                    had.add(name)
                    texts += [text] * (spec not in specs)
            except InputError as error:
                lacking.setdefault(name, f"{name}: {error}")
    kept[0] += [*given, *_others(used)]
    reasons = [text for name, text in lacking.items() if name not in had]
    note = "\n  ".join(["Left out, as not available:", *reasons, _JOINING]) if reasons else ""
    update = {"representations": [], "description": f"{suite.description} {note}".strip()}
    update["experiments"] = [
        one.model_copy(update={"representations": texts})
        for one, texts in zip(experiments, kept, strict=True)
        if texts
    ]
    if not update["experiments"]:
        raise InputError(f"Nothing in this suite can run. {note}")
    return suite.model_copy(update=update), note


def _files(spec: Spec) -> list[Path]:
    """Its models, which are fetched if they can be. Its detector must be there too."""
    for step in spec.walk():
        if (extra := step.component.extra) and not step.component.is_available:
            raise InputError(f"Install it with: pip install 'facebench[{extra[0]}]'.")
    files = [file for step in spec.walk() for file in files_of(step)]
    if (finder := parted(spec)[0]) and not finder.always_detects:
        _files(Spec((finder.detector,)))
    return files


def _others(used: set[Path]) -> Iterator[str]:
    """The other face networks in the folder of models, whose recipes are then found by trial."""
    from bench.representations.models.network import Network

    folder = models_folder() if lookup("representation", "onnx").is_available else None
    for file in sorted({*folder.glob("*.onnx")} - used) if folder else ():
        with suppress(InputError):
            if Network(str(file)).graph().session.get_outputs()[0].shape[-1] in _WIDTHS:
                yield f"{file.stem}=onnx(file={file.name!r})"
