"""A run's inputs to what is run: the suite, and the defaults that depend on the data."""

import os
from dataclasses import replace

from bench.api.datasets import models_of
from bench.api.inputs import RunInputs, as_list
from bench.data.faces import Faces
from bench.data.messages import counted
from bench.errors import InputError
from bench.protocols.defaults import default_protocol
from bench.registry import lookup
from bench.running.plan import Plan, protocol_spec
from bench.running.python_objects import as_specs
from bench.running.runner import Request
from bench.spec import Spec, Step
from bench.suites.files import MAX_REPEATS, PublishedFile, Suite, read_suite

DEFAULT_SUITE = "faces"


def suite_name(inputs: RunInputs, on_vectors: bool) -> str | os.PathLike[str] | None:
    """None if the inputs themselves say what to run. The default suite is for images."""
    is_said = on_vectors or inputs.given().keys() & {"rep", "metric", "embeddings", "scores"}
    return DEFAULT_SUITE if inputs.suite is None and not is_said else inputs.suite


def request_of(inputs: RunInputs, on_vectors: bool = False) -> Request:
    """With every spec checked, which needs no data."""
    if inputs.repeats is not None and not 1 <= inputs.repeats <= MAX_REPEATS:
        raise InputError(f"--repeats must be from 1 to {MAX_REPEATS}.")
    objects: dict[str, Spec] = {}
    representations = as_specs(inputs.rep, "representation", objects)
    metrics, models = as_specs(inputs.metric, "metric", objects), list(models_of(inputs))
    if (name := suite_name(inputs, on_vectors)) is not None:
        base, published = read_suite(os.fspath(name))
    else:
        representations = representations or models or ["raw"]
        metrics = metrics or (["cosine", "l2"] if on_vectors or models else ["l2"])
        sizes = counted(len(representations), "representation"), counted(len(metrics), "metric")
        base = Suite(title=" × ".join(sizes), representations=representations, metrics=metrics)
        published = PublishedFile()
    methods = {"representations": representations, "metrics": metrics}
    suite = base.overridden(**methods, repeats=inputs.repeats, tasks=as_list(inputs.task))
    protocols = [*map(protocol_spec, as_list(inputs.protocol))]
    if inputs.pairs is not None:
        protocols.append(Spec((Step(lookup("protocol", "pairs"), inputs.listing()),)))
    alone = bool(models) and inputs.data is None
    plan = Plan(suite, objects, models, only_embeddings=alone, protocols=protocols)
    ranks, limits = sorted({*inputs.ranks}), (inputs.margin, inputs.threshold)
    return Request(plan, published, inputs.seed, ranks, inputs.thumbnails, *limits)


def for_data(request: Request, faces: Faces) -> Request:
    """With the protocol that this data calls for, wherever none is stated."""
    suite, plan = request.plan.suite, request.plan
    learns = plan.learns or suite.select
    default = default_protocol(faces, learns, plan.classifies, suite.default_protocol)
    tests_all = bool(plan.protocols) and not (learns or faces.card)
    return replace(request, plan=plan.under(default), tests_all=tests_all)
