"""A plan and some faces to a run's results."""

import time
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from statistics import fmean
from typing import Any

import numpy as np

from bench.data.faces import Faces
from bench.diagnosis.columns import with_columns
from bench.errors import InputError
from bench.metrics.stages import Stages
from bench.pipeline import pins
from bench.pipeline.views import finders_of
from bench.protocols.defaults import splits_of
from bench.protocols.pair_folds import PairSplit
from bench.protocols.split import Split
from bench.results.manifest import Cell, Manifest
from bench.results.run import Run
from bench.running import records
from bench.running.code_hashes import CodeHashes
from bench.running.execution import Progress, Resources, execute
from bench.running.job import Job, JobResult, worst
from bench.running.plan import Plan, PlannedCell
from bench.spec import Spec, learns
from bench.suites.files import PublishedFile
from bench.tasks.pairs import Paired, Pairs, joined, task_for_list
from bench.tasks.tally import PairTask
from bench.tasks.task import task_of

Numbered = list[tuple[int, Job]]  # each job with the number of its split
_SHOWS_FACES = ("directions", "weight_image")
_NO_ROOM = "the folds share so many people that none are left to learn from and set a threshold on"
IDLE_THRESHOLD = (
    "--threshold sets where errors are counted, which takes pairs, scores, verification or an open "
    "set. Leave it out; `bench calibrate` finds a threshold."
)


@dataclass(frozen=True)
class Request:
    """What to run."""

    plan: Plan
    published: PublishedFile
    seed: int
    ranks: list[int]
    thumbnails: bool = True
    margin: float | None = None
    threshold: float | None = None
    suite_name: str = ""
    lacking: list[str] = field(default_factory=list)  # what a suite that gathers had to leave out
    tests_all: bool = False  # no people need be kept for training
    names: dict[str, str] = field(default_factory=dict)  # of protocols, by their specs


class Runner:
    """Building one checks the splits and the methods' files; ``run`` does the long work."""

    def __init__(self, request: Request, faces: Faces) -> None:
        self.request, self.faces = request, faces
        protocols = {str(cell.protocol): cell.protocol for cell in request.plan.cells}
        self.splits = {text: self._splits(spec) for text, spec in protocols.items()}
        hashes = CodeHashes()
        self.jobs = [self._jobs(cell, hashes) for cell in request.plan.cells]
        jobs = [job for own in self.jobs for _, job in own]
        counts_errors = any(isinstance(job.task, PairTask) or job.task.strangers for job in jobs)
        if request.threshold is not None and not counts_errors:
            raise InputError(IDLE_THRESHOLD)

    @property
    def tested(self) -> set[str]:
        """The people whom any split scores."""
        splits = chain.from_iterable(self.splits.values())
        rows = np.concatenate([side for split in splits for side in (split.query, split.gallery)])
        return {*self.faces.people[np.unique(self.faces.person[rows])].tolist()}

    def _splits(self, protocol: Spec) -> list[Split]:
        splits = splits_of(protocol, self.faces, self.request.seed, self.request.tests_all)
        for split in splits:
            task_of(split).check(self.faces, split)
        count = sum(len(s.scored) if isinstance(s, PairSplit) else 1 for s in splits)
        if self.request.plan.suite.select and count > 1:
            raise InputError(
                f"A suite that selects needs a protocol with one split, and {protocol} has "
                f"{count}: one split's validation faces are another's test faces."
            )
        return splits

    def _jobs(self, cell: PlannedCell, hashes: CodeHashes) -> Numbered:
        """A job for each split, and for each seed if the method is random."""
        request, specs = self.request, (cell.representation, cell.metric)
        repeats = cell.repeats if any(spec.is_random for spec in specs) else 1
        decision = Stages.of(cell.metric).decision
        code, role = hashes.of(*specs), decision.component.role if decision else None
        jobs: Numbered = []
        for number, split in enumerate(self.splits[str(cell.protocol)]):
            job = Job(*specs, code, task_of(split, role), split, request.seed, request.seed)
            job = replace(job, validate=request.plan.suite.select, threshold=request.threshold)
            for seed in range(request.seed, request.seed + repeats):
                jobs.append((number, replace(job, seed=seed, pictures=cell.alone and not jobs)))
        return jobs

    def run(self, resources: Resources, progress: Progress) -> Run:
        start = time.perf_counter()
        request, plan, faces = self.request, self.request.plan, self.faces
        pinned = dict.fromkeys(chain.from_iterable(map(pins.of, plan.representations)))
        parts = [_fold_jobs(job) for jobs in self.jobs for _, job in jobs]
        done = iter(execute(faces, [part for own in parts for part in own], resources, progress))
        whole = (_join([next(done) for _ in own], faces, request.threshold) for own in parts)
        results = [[next(whole) for _ in jobs] for jobs in self.jobs]
        cells = list(map(partial(_cell, plan), plan.cells, self.jobs, results))
        for cell, planned in zip(cells, plan.cells, strict=True) if faces.views else ():
            cell.finders = finders_of(planned.representation)
        if plan.suite.select:
            _select(cells)
        hidden = () if request.thumbnails else _SHOWS_FACES
        arrays = {
            (number, trial): result.outcome.arrays()
            | {name: picture for name, picture in result.pictures.items() if name not in hidden}
            for number, cell in enumerate(cells)
            for trial, result in enumerate(results[number][: len(cell.trials)])
            if result.outcome
        }
        lengths = [len(s.same) for s, *_ in self.splits.values() if isinstance(s, PairSplit)]
        applies = request.published.card in (None, faces.card)
        applies &= request.published.pairs in (None, *lengths[:1])  # they go with the first list
        manifest = Manifest(
            command="",
            seed=request.seed,
            seconds=time.perf_counter() - start,
            title=plan.suite.title,
            description=plan.suite.description,
            data=records.data_record(faces, self.splits),
            protocols=[records.protocol_record(faces, *item) for item in self.splits.items()],
            cells=cells,
            experiments=plan.experiments,
            methods=plan.glossary(),
            pinned=[*pinned],
            published=plan.published(request.published) if applies else [],
            published_weights=request.published.weights if applies else None,
            ranks=request.ranks,
            margin=request.margin,
            threshold=request.threshold,
            versions=records.versions(),
            hardware=records.hardware(resources),
        )
        for protocol in manifest.protocols:
            protocol.name = request.names.get(protocol.spec, "")
        run = Run(manifest, records.face_arrays(faces, self.splits, request.thumbnails), arrays)
        firsts = [jobs[0][1] for jobs in self.jobs]
        return with_columns(run, faces, [(job.representation, job.split) for job in firsts])


def _fold_jobs(job: Job) -> list[Job]:
    """A list of pairs is one job for a method that learns nothing, and a job a fold otherwise."""
    trains = learns(job.representation, job.metric)
    if not (trains and isinstance(job.task, Pairs) and isinstance(job.split, PairSplit)):
        return [job]
    folds = [fold for fold in map(job.split.for_learning, job.split.scored) if fold]
    if len(folds) < len(job.split.scored):
        return []
    job = replace(job, task=task_for_list(job.split.same))
    return [replace(job, split=f, pictures=job.pictures and f is folds[0]) for f in folds]


def _join(folds: list[JobResult], faces: Faces, threshold: float | None) -> JobResult:
    if len(folds) < 2:
        return folds[0] if folds else JobResult("skipped", _NO_ROOM)
    trials = [fold.trial for fold in folds if fold.trial]
    if len(trials) < len(folds):
        return worst(folds)
    validations = [trial.validation for trial in trials if trial.validation is not None]
    together = {
        "feature_size": max(trial.feature_size for trial in trials),
        "feature_seconds": fmean(trial.feature_seconds for trial in trials),
        "fit_seconds": fmean(trial.fit_seconds for trial in trials),
        "query_seconds": sum(trial.query_seconds for trial in trials),
        "tuned": {name: _votes([t.tuned[name] for t in trials]) for name in trials[0].tuned},
        "validation": fmean(validations) if validations else None,
    }
    outcomes = [fold.outcome for fold in folds if isinstance(fold.outcome, Paired)]
    trial = trials[0].model_copy(update=together)
    return replace(folds[0], trial=trial, outcome=joined(outcomes, faces.person, threshold))


def _votes(values: list[Any]) -> Any:
    counts = Counter(map(str, values)).most_common()
    return values[0] if len(counts) == 1 else " or ".join(f"{v} ({n}×)" for v, n in counts)


def _cell(plan: Plan, planned: PlannedCell, jobs: Numbered, results: list[JobResult]) -> Cell:
    """A cell is scored on all of its trials or on none, so that cells stay comparable."""
    ending = worst(results)
    return Cell(
        task=jobs[0][1].task.name,
        protocol=str(planned.protocol),
        representation=planned.names[0],
        metric=planned.names[1],
        representation_spec=str(planned.representation),
        metric_spec=str(planned.metric),
        status=ending.status,
        reason=ending.reason,
        uses_gallery=bool(Stages.of(planned.metric).reranks),
        exact=plan.exact_cell(planned),
        trials=[
            result.trial.model_copy(update={"split": number})
            for (number, _), result in zip(jobs, results, strict=True)
            if result.trial and ending.trial
        ],
    )


def _select(cells: list[Cell]) -> None:
    """Mark the best on validation, among cells that re-rank and among those that do not."""
    rivals: dict[tuple[str, str, bool], list[Cell]] = {}
    for cell in cells:
        if cell.trials:
            rivals.setdefault((cell.protocol, cell.task, cell.uses_gallery), []).append(cell)
    for group in rivals.values():
        max(group, key=lambda cell: fmean(t.validation or 0 for t in cell.trials)).selected = True
