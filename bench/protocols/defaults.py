"""The protocol that the data calls for, and any protocol's splits under any task."""

from dataclasses import replace

import numpy as np

from bench.data.faces import Faces
from bench.errors import InputError
from bench.protocols.parts import for_task
from bench.protocols.split import Split
from bench.spec import Spec

# These name a task. People are set aside for training only if something learns.
_TASK_PROTOCOLS = ("verification", "open_set")


def default_protocol(faces: Faces, learns: bool, classifies: bool, otherwise: str = "") -> str:
    """``otherwise`` is a suite's choice for data that has no split of its own."""
    if np.isin(faces.columns.get("split", []), ["query", "test"]).any():
        return "given"
    if otherwise:
        return otherwise
    if classifies:  # a classifier can name only the people whom it has learned
        return "closed_set"
    # A known dataset keeps the split of its published figures.
    return "disjoint" if learns or faces.card else "leave_one_out"


def with_task(protocol: Spec, task: str) -> Spec:
    [step] = protocol.steps
    if step.component.name == "pairs":
        if task != "verification":
            raise InputError(f"A list of pairs is for verification, so --task {task} cannot apply.")
        return protocol
    if step.arguments.get("task", task) != task:
        raise InputError(f"--task {task} contradicts {protocol}: leave out one of the two.")
    if step.component.name == task:
        return protocol
    return Spec((replace(step, arguments=step.arguments | {"task": task}),))


def splits_of(protocol: Spec, faces: Faces, seed: int, tests_all: bool = False) -> list[Split]:
    """``tests_all``: nobody need be kept for training, unless the spec says how many."""
    [step] = protocol.steps
    arguments = dict(step.arguments)
    if tests_all and step.component.name in _TASK_PROTOCOLS:
        arguments.setdefault("train", 0)
    # A plug-in's protocol need know nothing of tasks.
    task = None if step.component.takes("task") else arguments.pop("task", None)
    splits = step.component.build(arguments, seed)(faces)
    splits = [splits] if isinstance(splits, Split) else list(splits)
    return [for_task(faces, split, task, seed) for split in splits] if task else splits
