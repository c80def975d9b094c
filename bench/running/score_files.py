"""Score files to a run's results, with a cell for each system."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bench.arrays import Array, digest
from bench.comparisons.from_scores import from_scores, pairs_fingerprint
from bench.data.score_files import Scores
from bench.diagnosis.columns import kept_scores
from bench.errors import InputError
from bench.messages import counted, listed
from bench.results import manifest
from bench.results.run import Run
from bench.running import records
from bench.running.execution import Resources
from bench.tasks.scores import Scored


def run_of(
    files: Iterable[tuple[str, Scores]], threshold: float | None = None, jobs: int | None = None
) -> Run:
    """The run of these scores, by name. Only one file's are held at a time."""
    start, resources = time.perf_counter(), Resources(jobs=jobs)
    data = manifest.DataRecord(name="", fingerprint="", faces=0, people=0, shape=())
    outcomes: dict[str, Scored] = {}
    labels: list[Array] = []
    # Files of the same pairs share their units, by which they are compared pair by pair.
    units, members = dict[str, Array](), defaultdict(list)
    for name, scores in files:
        if name in outcomes:
            raise InputError(f"Two systems are called '{name}'. Name each: --scores NAME=FILE.")
        found, reading, doubts = from_scores(name, scores, resources.cores)
        data.reading += reading
        data.guesses += [f"{name}: {sentence}" for sentence in scores.guesses]
        data.warnings += [doubt for doubt in doubts if doubt not in data.warnings]
        if (pairs := pairs_fingerprint(scores)) not in units:
            units[pairs] = sum(map(len, labels)) + np.arange(len(found.labels))
            labels.append(found.labels)
            data.people += 0 if found.independent else len(found.labels)
        members[pairs].append(name)
        tallied = Scored.tallied(found, units[pairs], threshold, resources.cores)
        outcomes[name] = replace(tallied, cases=kept_scores(scores, tallied, threshold))
    data.name, data.fingerprint = listed(outcomes, show=str), digest(*units)
    if len(members) > 1:
        sets = "; ".join(listed(names, show=str) for names in members.values())
        data.warnings.append(
            "These files are not known to hold the same pairs, so their comparison is unpaired: "
            f"{sets}. A better score may come from easier pairs."
        )
    split = manifest.SplitRecord(fingerprint=data.fingerprint, query_people=data.people)
    totals = (outcome.pair_totals for outcome in outcomes.values())
    sizes = dict.fromkeys(f"{one:,} pairs of one person and {two:,} of two" for one, two in totals)
    description = f"Scores as given, for {'; '.join(sizes)}."
    if len(members) == 1 < len(outcomes):
        description += " The files hold the same pairs, and are compared pair by pair."
    series = [
        manifest.Series(
            protocol="scores",
            representation=name,
            metric="distance" if outcome.sign > 0 else "similarity",
            points=[manifest.Point(cell=number)],
        )
        for number, (name, outcome) in enumerate(outcomes.items())
    ]
    ran = {"task": "scores", "status": "ok", "trials": [{}]}
    record = manifest.Manifest(
        command="",
        seconds=time.perf_counter() - start,
        title=f"Scores of {counted(len(outcomes), 'system')}",
        data=data,
        protocols=[manifest.ProtocolRecord(spec="scores", description=description, splits=[split])],
        cells=[manifest.Cell.model_validate(one.model_dump() | ran) for one in series],
        experiments=[manifest.Experiment(series=series)],
        versions=records.versions(),
        hardware=records.hardware(resources),
        threshold=threshold,
    )
    arrays = {(number, 0): one.arrays() for number, one in enumerate(outcomes.values())}
    people = np.concatenate(labels)
    return Run(record, {"people": people, "person": np.arange(len(people))}, arrays)
