"""The one way from a run's arguments to its results, for Python and the command line."""

import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.api.datasets import by_name, load_datasets, several
from bench.api.inputs import DEFAULT_DATA, read_options
from bench.api.saving import save
from bench.data.faces import Faces
from bench.data.formats import path_meant, paths_meant
from bench.data.messages import about
from bench.data.options import ReadOptions
from bench.errors import InputError
from bench.plugins import load_plugins
from bench.results.folder import prepare_folder
from bench.results.run import Run
from bench.running.execution import Progress, Resources
from bench.running.plan import Plan
from bench.running.python_objects import as_specs
from bench.running.runner import Request, Runner
from bench.signals import unwinding_on_signals
from bench.spec import Spec
from bench.suites.files import read_suite
from bench.suites.schema import MAX_REPEATS, PublishedFile, Suite

DEFAULT_SUITE = "faces"
MAX_SEED = 2**31 - 1

# The arguments that the results depend on, beside the reading options.
_DECIDING = (
    *(
        "suite",
        "data",
        "embeddings",
        "pairs",
        "skip_missing",
        "scores",
        "impostors",
        "rep",
        "metric",
        "protocol",
    ),
    *("seed", "repeats", "ranks", "margin", "threshold", "plugins"),
)

Watch = Callable[[Faces], AbstractContextManager[Progress]]


@dataclass(frozen=True, kw_only=True)
class RunOrder:
    """The arguments of :func:`bench.run`."""

    suite: str | Path | None
    data: Any
    embeddings: Any
    pairs: str | Path | None
    skip_missing: bool
    scores: Any
    impostors: str | Path | Sequence[str | Path] | None
    rep: Any
    metric: Any
    protocol: str | Sequence[str] | None
    seed: int
    repeats: int | None
    ranks: Sequence[int]
    margin: float | None
    threshold: float | None
    out: str | Path | None
    overwrite: bool
    thumbnails: bool
    plugins: Sequence[str | Path]
    jobs: int | None
    scheduler: str | None
    cache: bool
    memory_mb: int
    cell_timeout: float | None
    reading: dict[str, Any]

    def deciding(self) -> dict[str, Any]:
        """Those that the results depend on, beside ``reading``."""
        return {name: getattr(self, name) for name in _DECIDING}


@dataclass(frozen=True)
class Finished:
    """A run for each dataset, their folder, and where files that were in the way have gone."""

    runs: list[Run]
    folder: Path | None
    moved: list[Path]


def carry_out(
    order: RunOrder, command: str, watch: Watch | None = None, parent: Path | None = None
) -> Finished:
    """The results go to ``order.out``, or else to a folder named SUITE-DATA in ``parent``."""
    _check(order)
    with unwinding_on_signals():
        if order.scores is not None:
            return _score_files(order, command, parent)
        return _score_faces(order, command, watch, parent)


def _score_files(order: RunOrder, command: str, parent: Path | None) -> Finished:
    from bench.running.score_files import score_run

    reading = read_options(order.reading)
    of_faces = ("suite", "data", "embeddings", "pairs", "rep", "metric", "protocol", "repeats")
    unused = [name for name in of_faces if getattr(order, name) is not None]
    plain = vars(ReadOptions(group=reading.group, encoding=reading.encoding))
    unused += [name for name, value in vars(reading).items() if value != plain[name]]
    if unused:
        flag = unused[0].replace("_", "-")
        raise InputError(f"--scores are already computed, so --{flag} cannot apply: leave it out.")
    scores = {name: _file(file) for name, file in by_name("--scores", order.scores).items()}
    given = order.impostors
    impostors = [*map(_file, [given] if isinstance(given, str | Path) else given or ())]
    run = score_run(
        scores, impostors, order.threshold, reading.group, command, reading.encoding, order.jobs
    )
    run.manifest.comparison, run.manifest.margin = "best_set", order.margin
    folder = _folder(order, parent, list(scores), [scores, impostors])
    return Finished([run], folder, save([run], folder, order.overwrite) if folder else [])


def _file(typed: str | Path) -> Path:
    if not (path := path_meant(typed)):
        raise InputError(f"There is no file {typed}.")
    return path


def _score_faces(
    order: RunOrder, command: str, watch: Watch | None, parent: Path | None
) -> Finished:
    resources = Resources(
        order.jobs, order.scheduler, order.cache, order.memory_mb, order.cell_timeout
    )
    embeddings = by_name("--embeddings", order.embeddings)
    for name in embeddings:
        if name == "raw" or set(name) & set("()|,'\"\\"):
            raise InputError(
                f"'{name}' cannot stand for embeddings in a spec: "
                "give them another name, as in --embeddings model=FILE."
            )
    request = _request(order, command, list(embeddings))
    data = order.data
    if data is None and not embeddings:
        data = request.suite.data or DEFAULT_DATA
    datasets = load_datasets(data, embeddings, order.reading, order.pairs)
    runners = []
    for faces in datasets:
        with about(faces.name) if len(datasets) > 1 else nullcontext():
            runners.append(Runner(request, faces))
    inputs = [data, embeddings, order.suite, order.pairs, order.plugins, order.reading]
    folder = _folder(order, parent, [faces.name for faces in datasets], inputs)
    runs = []
    for runner in runners:
        with watch(runner.faces) if watch else nullcontext(lambda *counts: None) as progress:
            runs.append(runner.run(resources, progress))
    return Finished(runs, folder, save(runs, folder, order.overwrite) if folder else [])


def _folder(order: RunOrder, parent: Path | None, names: list[str], inputs: Any) -> Path | None:
    folder = None if order.out is None else Path(order.out)
    if parent and not folder:
        suite = Path(order.suite or ("run" if _is_ad_hoc(order) else DEFAULT_SUITE)).stem
        folder = parent / re.sub(r"\W+", "-", "-".join([suite, *names]).lower())[:120]
    if folder:
        prepare_folder(folder, order.overwrite, _paths(inputs))
    return folder


def _paths(given: Any) -> Iterator[Path]:
    if isinstance(given, str | Path):
        yield from paths_meant(given)
    elif isinstance(given, list | dict) or (isinstance(given, tuple) and several(given)):
        for one in given.values() if isinstance(given, dict) else given:
            yield from _paths(one)


def _is_ad_hoc(order: RunOrder) -> bool:
    """No suite is named, and something else says what to run."""
    given = (order.rep, order.metric, order.embeddings, order.scores)
    return order.suite is None and any(
        len(one) if isinstance(one, list | tuple | dict) else one is not None for one in given
    )


def _check(order: RunOrder) -> None:
    check_seed(order.seed)
    if order.repeats is not None and not 1 <= order.repeats <= MAX_REPEATS:
        raise InputError(f"--repeats must be from 1 to {MAX_REPEATS}.")
    if any(k < 1 for k in order.ranks):
        raise InputError("--rank must be at least 1.")
    if order.margin is not None and not 0 <= order.margin < 1:
        raise InputError("--margin is a difference in score from 0 to below 1, such as 0.02.")
    if order.threshold is not None and not math.isfinite(order.threshold):
        raise InputError("--threshold must be a finite number.")
    if order.impostors and not order.scores:
        raise InputError("--impostors goes with --scores, which names the genuine scores.")
    if order.skip_missing and order.pairs is None:
        raise InputError("--skip-missing goes with --pairs.")


def _request(order: RunOrder, command: str, embeddings: list[str]) -> Request:
    """Check every spec before any data is read."""
    load_plugins(order.plugins)
    objects: dict[str, Spec] = {}
    representations = as_specs(order.rep, "representation", objects)
    metrics = as_specs(order.metric, "metric", objects)
    if _is_ad_hoc(order):
        rows = _heading(representations or embeddings, "representation")
        title = f"{rows} × {_heading(metrics, 'metric')}"
        base = Suite(title=title, representations=embeddings or ["raw"], metrics=["l2"])
        published = PublishedFile()
    else:
        base, published = read_suite(DEFAULT_SUITE if order.suite is None else order.suite)
    protocols = [order.protocol] if isinstance(order.protocol, str) else [*(order.protocol or ())]
    if order.pairs is not None:
        more = ", missing='skip'" * order.skip_missing
        if encoding := order.reading.get("encoding"):
            more += f", encoding={encoding!r}"
        protocols.append(f"pairs(file={os.fspath(order.pairs)!r}{more})")
    suite = base.overridden(
        representations=representations,
        metrics=metrics,
        protocol=protocols,
        repeats=order.repeats,
    )
    alone = bool(embeddings) and order.data is None
    plan = Plan.of(suite, given=objects, embeddings=embeddings, only_embeddings=alone)
    settings = (order.thumbnails, command, order.margin, order.threshold)
    return Request(suite, plan, published, order.seed, sorted({*order.ranks}), *settings)


def _heading(specs: Sequence[str], kind: str) -> str:
    return f"{len(specs)} {kind}s" if len(specs) > 1 else f"1 {kind}"


def check_seed(seed: int) -> None:
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"--seed must be from 0 to {MAX_SEED}.")
