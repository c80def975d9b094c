"""A run's inputs to what is run: the suite, each dataset's lists of pairs, and the defaults."""

import os
from collections import Counter
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.api.datasets import DEFAULT_DATA, listing, models_of, read_datasets
from bench.api.inputs import RunInputs, ScoredInputs, as_list
from bench.data.faces import Faces
from bench.data.formats import paths_meant
from bench.data.joining import has_labels
from bench.errors import InputError
from bench.messages import about, counted
from bench.pipeline.recipes import wants_people_aside
from bench.protocols.defaults import default_protocol
from bench.protocols.pair_folds import PairSplit
from bench.protocols.pairs import labelled_by_list, pairs
from bench.registry import lookup
from bench.representations.chain import is_pretrained
from bench.representations.face_crop import may_find_faces
from bench.running.gathering import gathered
from bench.running.plan import Plan, each_named, protocol_spec
from bench.running.python_objects import as_specs
from bench.running.runner import Request, Runner
from bench.spec import Spec, Step
from bench.suites.files import PublishedFile, Suite, read_suite

DEFAULT_SUITE = "faces"


class Listed(NamedTuple):
    """``name`` is empty if the user gave none."""

    name: str
    file: str

    @property
    def stored(self) -> str | dict[str, str]:
        """In a form that ``lists_of`` reads, and in which only the file is taken for a path."""
        return {self.name: self.file} if self.name else self.file

    def protocol(self, inputs: ScoredInputs) -> Spec:
        return Spec((Step(lookup("protocol", "pairs"), listing(inputs, self.file)),))


def lists_of(given: Any) -> list[Listed]:
    """From one or several ``[NAME=]FILE``, or dicts from names to files."""
    found: list[Listed] = []
    for one in [given] if isinstance(given, Mapping) else as_list(given):
        named = one.items() if isinstance(one, Mapping) else [(None, one)]
        for name, file in named:
            if not isinstance(file, str | Path):
                raise InputError("--pairs takes files, or a dict that names each: {'LFW': ...}.")
            text = os.fspath(file)
            found += _typed(text) if name is None else [Listed(str(name).strip(), text)]
    places = (os.path.realpath(os.path.expanduser(one.file)) for one in found)  # noqa: PTH111
    for twice, count in Counter([*places, *(one.name for one in found if one.name)]).items():
        if count > 1:
            raise InputError(f"--pairs has {twice} twice. Give each list once, under its own name.")
    return found


def _typed(text: str) -> list[Listed]:
    """A file may have = in its own name, and a wildcard may stand for several."""
    paths, (name, equals, file) = paths_meant(text), text.partition("=")
    if len(paths) > 1:
        return [Listed("", str(path)) for path in paths]
    if not (file if equals and not paths else text):
        raise InputError(f"--pairs '{text}' names no file: write --pairs NAME=FILE.")
    return [Listed(name.strip(), file) if equals and not paths else Listed("", text)]


def with_one_list(inputs: Any) -> Any:
    """For every command but ``run``, with ``pairs`` as the path of its only list."""
    if isinstance(inputs, RunInputs) or not isinstance(inputs, ScoredInputs):
        return inputs
    if len(lists := lists_of(inputs.pairs)) > 1:
        raise InputError("This takes one list of pairs. `bench run` scores several.")
    return replace(inputs, pairs=lists[0].file if lists else None)


def _with_their_lists(inputs: RunInputs, photos: bool) -> dict[Faces, list[Listed]]:
    """A run's datasets. Where there are several of both, a list goes to those with its faces."""
    lists = lists_of(inputs.pairs)
    listings = {one: listing(inputs, one.file) for one in lists}
    datasets = dict.fromkeys(read_datasets(inputs, [*listings.values()], photos), lists)
    if len(datasets) > 1 and len(lists) > 1:
        homes = {one: _homes(listings[one], [*datasets]) for one in lists}
        if any(len(own) > 1 and not all(map(has_labels, own)) for own in homes.values()):
            if len(lists) != len(datasets):
                raise InputError(
                    "A list fits several datasets, and they have no labels to tell by. Give one "
                    "--pairs for each --data, in the same order."
                )
            homes = {one: [faces] for one, faces in zip(lists, datasets, strict=True)}
        datasets = {faces: [one for one in lists if faces in homes[one]] for faces in datasets}
    found = {}
    for faces, own in datasets.items():
        if lists and not own:
            raise InputError(f"No list of --pairs is about {faces.name}: add one, or leave it out.")
        found[labelled_by_list(faces, *map(listings.__getitem__, own)) if own else faces] = own
    return found


def _homes(listed: dict[str, Any], datasets: list[Faces]) -> list[Faces]:
    """Those that have most of its genuine pairs. One that lacks a few goes on to say which."""
    sizes, problems = {}, {}
    for faces in datasets:
        try:
            labelled = labelled_by_list(faces, listed)
            lenient: dict[str, Any] = listed | {"missing": "skip"}
            [split] = pairs(labelled, **lenient)
            assert isinstance(split, PairSplit)
            first, second = labelled.person[split.sides[:, split.same]]
            sizes[faces] = int(np.sum(first == second))
        except InputError as error:
            problems[str(error)] = f"With {faces.name}: {error}"
    if not sizes:
        raise InputError(" ".join([f"{listed['file']} fits no --data.", *problems.values()]))
    return [faces for faces, size in sizes.items() if 2 * size >= max(sizes.values())]


def planned(inputs: RunInputs) -> tuple[RunInputs, list[Runner]]:
    """The inputs with their data named, and a runner for each dataset.

    Every spec is checked before any data is read, and every split before any long work.
    """
    request = _request(inputs, inputs.suite)
    if not inputs.names_data:
        inputs = replace(inputs, data=request.plan.suite.data or DEFAULT_DATA)
    gathers = request.plan.suite.gathers
    finds = gathers or any(map(may_find_faces, request.plan.representations))
    datasets = _with_their_lists(inputs, finds)
    # These wait for the data: the suite and the networks for images, and the metrics for vectors.
    on_vectors = not any(faces.has_images for faces in datasets)
    is_open = not inputs.given().keys() & {"suite", "metric", "embeddings"}
    if gathers:
        request = _request(inputs, inputs.suite, on_vectors)
    elif is_open and (on_vectors or "rep" not in inputs.given()):
        request = _request(inputs, None if on_vectors else DEFAULT_SUITE, on_vectors)
    runners = []
    for faces, lists in datasets.items():
        with about(faces.name) if len(datasets) > 1 else nullcontext():
            runners.append(Runner(_for_data(request, inputs, faces, lists), faces))
    return inputs, runners


def _request(
    inputs: RunInputs, source: str | Path | None, on_vectors: bool | None = None
) -> Request:
    """Of the suite at ``source``, or else of the inputs' own methods. ``on_vectors`` is None until
    the data has been read."""
    objects: dict[str, Spec] = {}
    representations = as_specs(inputs.rep, "representation", objects)
    metrics, models = as_specs(inputs.metric, "metric", objects), list(models_of(inputs))
    each = (each_named(text, "representation", objects, models) for text in representations)
    specs, lacking = [spec for own in each for spec, _ in own], list[str]()
    if source is not None:
        base, published = read_suite(source)
        if base.gathers and on_vectors is False:
            (base, lacking), representations = gathered(base, representations, specs), []
        elif base.gathers:  # the user's own take the networks' place
            base = base.model_copy(update={"experiments": base.experiments[:1]})
            representations = representations or ["raw"]
    else:
        representations = representations or models or ["raw"]
        embeds = on_vectors or models or any(map(is_pretrained, specs))
        metrics = metrics or (["cosine", "l2"] if embeds else ["l2"])
        sizes = counted(len(representations), "representation"), counted(len(metrics), "metric")
        base = Suite(title=" × ".join(sizes), representations=representations, metrics=metrics)
        published = PublishedFile()
    methods = {"representations": representations, "metrics": metrics}
    suite = base.overridden(**methods, repeats=inputs.repeats, tasks=as_list(inputs.task))
    alone = bool(models) and inputs.data is None
    plan = Plan(suite, objects, models, alone, _protocols(inputs, lists_of(inputs.pairs)))
    options = inputs.seed, sorted({*inputs.ranks}), inputs.thumbnails, inputs.margin
    return Request(plan, published, *options, inputs.threshold, Path(source or "").stem, lacking)


def _protocols(inputs: RunInputs, lists: list[Listed]) -> list[Spec]:
    return [*map(protocol_spec, as_list(inputs.protocol)), *(one.protocol(inputs) for one in lists)]


def _for_data(request: Request, inputs: RunInputs, faces: Faces, lists: list[Listed]) -> Request:
    """With this dataset's lists, or the protocol that it calls for wherever none is stated."""
    suite, plan = request.plan.suite, request.plan
    learns = plan.learns or suite.select or wants_people_aside(plan.representations, faces)
    if protocols := _protocols(inputs, lists):
        names = {str(one.protocol(inputs)): one.name for one in lists}
        plan = plan if protocols == plan.protocols else replace(plan, protocols=protocols)
        return replace(request, plan=plan, names=names, tests_all=not (learns or faces.card))
    default = default_protocol(faces, learns, plan.classifies, suite.default_protocol)
    plan = plan if default == plan.default_protocol else replace(plan, default_protocol=default)
    return replace(request, plan=plan)
