"""A suite that gathers whatever networks are at hand, and says how to get the others."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from bench.detection.model_files import models_folder, sha256_of
from bench.errors import InputError
from bench.pipeline import pins
from bench.registry import lookup
from bench.representations.face_crop import parted
from bench.running.plan import named
from bench.spec import Spec
from bench.suites.files import Suite

# The lengths that face embeddings have, and landmarks, ages and boxes do not.
_WIDTHS = (128, 256, 512, 1024, 2048)
_JOINING = (
    "No network was run. Add your own with --rep \"arcface(file='PATH')\", or adaface, facenet or "
    "onnx; or put its file in the folder that FACEBENCH_MODELS names."
)


def gathered(suite: Suite, given: list[str], specs: list[Spec]) -> tuple[Suite, list[str]]:
    """With the ``given`` representations, parsed as ``specs``, in its first experiment.

    Of those that share a name, the first that can run is taken. The notes say what it lacks.
    """
    used = {sha256 for spec in specs for *_, sha256 in pins.of(spec)}
    experiments, kept = suite.filled_in(), []
    reasons: dict[str, str | None] = {}  # None for the names that are had
    for experiment in experiments:
        kept.append(texts := list[str]())
        for text in experiment.representations:
            spec, name = named(text, "representation", {})
            try:
                if reasons.get(name := name or text, "") is not None or text in chain(*kept):
                    used.update(_models(spec))
                    reasons[name] = None
                    texts += [text] * (spec not in specs)
            except InputError as error:
                reasons.setdefault(name, f"{name} is left out. {error}")
    kept[0] += [*given, *_others(used)]
    notes = [*filter(None, reasons.values())] + [_JOINING] * (not kept[0])
    experiments = [
        one.model_copy(update={"representations": texts})
        for one, texts in zip(experiments, kept, strict=True)
        if texts
    ]
    if not experiments:
        raise InputError(" ".join(["Nothing in this suite can run.", *notes]))
    update = {"experiments": experiments, "description": " ".join([suite.description, *notes])}
    return suite.model_copy(update=update), notes


def _models(spec: Spec) -> list[str]:
    """Its models' hashes. They are fetched if they can be. Its detector must be there too."""
    for step in spec.walk():
        if (extra := step.component.extra) and not step.component.is_available:
            raise InputError(f"Install it with: pip install 'facebench[{extra[0]}]'.")
    hashes = [sha256 for *_, sha256 in pins.of(spec)]
    if (finder := parted(spec)[0]) and not finder.always_detects:
        _models(Spec((finder.detector,)))
    return hashes


def _others(used: set[str]) -> Iterator[str]:
    """The other face networks in the folder of models, whose recipes are then found by trial."""
    from bench.representations.models.network import Network

    folder = models_folder() if lookup("representation", "onnx").is_available else None
    for file in sorted(folder.glob("*.onnx")) if folder else ():
        with suppress(InputError):
            shape = Network(str(file)).graph().session.get_outputs()[0].shape
            if shape and shape[-1] in _WIDTHS and sha256_of(file) not in used:
                name = re.sub(r"[(<=|)]", "", file.stem)  # which no name may hold
                yield f"{name}=onnx(file={file.name!r})"
