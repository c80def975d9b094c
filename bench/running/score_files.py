"""Score files to a run's results, with a cell for each."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import zip_longest
from pathlib import Path

import numpy as np
from joblib import cpu_count

from bench.arrays import Array, digest
from bench.comparisons.from_scores import from_scores
from bench.data.messages import counted, listed
from bench.data.score_files import Scores, read_scores
from bench.errors import InputError
from bench.results import manifest
from bench.results.run import Run
from bench.running import records
from bench.running.execution import Resources
from bench.tasks.listed import tally_fields
from bench.tasks.scores import Scored

_SAMPLE = 2**15


def score_run(
    scores: Mapping[str, Path],
    impostors: Sequence[Path] = (),
    threshold: float | None = None,
    group: str | None = None,
    command: str = "",
    encoding: str | None = None,
    jobs: int | None = None,
) -> Run:
    """``impostors`` has a file for each of ``scores``, which then hold the genuine ones."""
    if impostors and len(impostors) != len(scores):
        raise InputError("Give one --impostors file for each --scores file, in the same order.")
    files = zip_longest(scores.items(), impostors)
    read = (
        (name, read_scores(Path(path), other and Path(other), group, encoding))
        for (name, path), other in files
    )
    return run_of(read, threshold, command, jobs)


@dataclass
class _Board:
    """The files so far.

    Attributes:
        units: By the fingerprint of some pairs, where their units start among ``labels``.
        members: By the same fingerprint, the files that hold those pairs.
    """

    threads: int
    people: int = 0
    labels: list[Array] = field(default_factory=list)
    units: dict[str, int] = field(default_factory=dict)
    members: dict[str, list[str]] = field(default_factory=dict)
    reading: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, name: str, scores: Scores, threshold: float | None) -> Scored:
        found, reading, doubts = from_scores(name, scores, self.threads)
        self.reading += reading
        pairs = _fingerprint(scores)
        if pairs not in self.units:
            self.units[pairs] = sum(map(len, self.labels))
            self.labels.append(found.labels)
            self.people += 0 if found.independent else len(found.labels)
        self.members.setdefault(pairs, []).append(name)
        failed, more = (len(side.distances) for side in found.failed or ())
        if failed or more:
            self.warnings.append(
                f"{name}: {counted(failed + more, 'pair')} with no score "
                f"({failed:,} of one person) failed to be compared, "
                "and count in no rate."
            )
        self.warnings += doubts
        units, independent = self.units[pairs] + np.arange(len(found.labels)), found.independent
        limit = None if threshold is None else found.sign * threshold
        fields = tally_fields(
            found.genuine, found.impostors, units, found.groups, limit, independent, self.threads
        )
        return Scored(
            queries=units, sign=np.array(found.sign), independent=np.array(independent), **fields
        )


def _fingerprint(scores: Scores) -> str:
    """Equal for files of the same pairs: by their names in any order, or else row by row."""
    if scores.keys is not None:
        return digest(len(scores.keys), scores.keys.sum(), scores.keys[scores.same].sum())
    # Rows in the order of their scores say nothing of which pair is which.
    starts = (
        scores.values[:_SAMPLE][kind] for kind in (scores.same[:_SAMPLE], ~scores.same[:_SAMPLE])
    )
    steps = [np.diff(start[np.isfinite(start)]) for start in starts]
    is_sorted = all((step >= 0).all() or (step <= 0).all() for step in steps)
    groups = scores.groups[1] if scores.groups else None
    return digest(
        np.packbits(scores.same), len(scores.same), groups, scores.values if is_sorted else None
    )


def run_of(
    files: Iterable[tuple[str, Scores]],
    threshold: float | None = None,
    command: str = "",
    jobs: int | None = None,
) -> Run:
    """The run of these scores, by name. Only one file's are held at a time."""
    resources = Resources(jobs=jobs)
    start, board = time.perf_counter(), _Board(jobs or cpu_count())
    outcomes = {name: board.add(name, scores, threshold) for name, scores in files}
    sets = [listed(names, show=str) for names in board.members.values()]
    if len(sets) > 1:
        board.warnings.append(
            f"These files are not known to hold the same pairs, so their comparison is unpaired: "
            f"{'; '.join(sets)}. A better score may come from easier pairs."
        )
    sizes = dict.fromkeys(
        "{:,} pairs of one person and {:,} of two".format(*one.pair_totals)
        for one in outcomes.values()
    )
    description = f"Scores as given, for {'; '.join(sizes)}."
    if len(sets) == 1 < len(outcomes):
        description += (
            " The files' pairs match in kind and order or by name, so are compared in pairs."
        )
    labels, fingerprint = np.concatenate(board.labels), digest(*board.units)
    people = board.people
    nothing = dict.fromkeys(("train", "train_people", "queries", "gallery"), 0)
    split = manifest.SplitRecord(fingerprint=fingerprint, query_people=people, **nothing)
    times = dict.fromkeys(("feature_seconds", "fit_seconds", "query_seconds"), 0.0)
    cells = [
        manifest.Cell(
            task="scores",
            protocol="scores",
            representation=name,
            metric="distance" if outcome.sign > 0 else "similarity",
            status="ok",
            trials=[
                manifest.Trial.model_validate(times | {"split": 0, "seed": 0, "feature_size": 0})
            ],
        )
        for name, outcome in outcomes.items()
    ]
    series = [
        manifest.Series(
            **cell.model_dump(include={"protocol", "representation", "metric"}),
            points=[manifest.Point(cell=number)],
        )
        for number, cell in enumerate(cells)
    ]
    record = manifest.Manifest(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        command=command,
        seed=0,
        seconds=time.perf_counter() - start,
        title=counted(len(cells), "score file"),
        data=manifest.DataRecord(
            name=listed(outcomes, show=str),
            fingerprint=fingerprint,
            faces=0,
            people=people,
            shape=(),
            reading=board.reading,
            warnings=list(dict.fromkeys(board.warnings)),
        ),
        protocols=[manifest.ProtocolRecord(spec="scores", description=description, splits=[split])],
        cells=cells,
        experiments=[manifest.Experiment(series=series)],
        versions=records.versions(),
        hardware=records.hardware(resources),
        threshold=threshold,
    )
    arrays = {(number, 0): one.arrays() for number, one in enumerate(outcomes.values())}
    return Run(record, {"people": labels, "person": np.arange(len(labels))}, arrays)
