"""Two runs on two versions of the same faces, such as two models' embeddings, matched by name."""

from dataclasses import dataclass, field, replace
from posixpath import basename

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.data.name_matching import paired, told_apart
from bench.errors import Caution, DataCaution, InputError
from bench.messages import counted, listed
from bench.results.failures import Failures, failures_of
from bench.results.run import Run
from bench.statistics.estimates import Estimate
from bench.tasks.tally import Tally


@dataclass(frozen=True, eq=False)
class Version:
    """A run beside another. On the very same data, it needs nothing more.

    Attributes:
        numbers: For ``people`` and for ``faces``, the number that both runs know each by.
        lacking: By that number, each person's faces that only the other run has an answer for.
        absent: The share of all photos that this run lacks, beyond the failures that it counts.
    """

    run: Run
    numbers: dict[str, Array] = field(default_factory=dict)
    lacking: Array | None = None
    absent: float = 0.0

    def renumbered(self, one: Estimate) -> Estimate:
        if not self.numbers:
            return one
        units = self.numbers[one.resampled][one.units]
        order = np.argsort(units)
        one = replace(one, units=units[order], influence=one.influence[:, order])
        return replace(one, weights=one.weights[order], photos=one.photos[order])

    def failures(self, cell: int, with_own: bool) -> Failures:
        assert self.lacking is not None
        people = self.numbers["people"][self.run.faces["person"]]
        tried = self.lacking + np.bincount(people, minlength=len(self.lacking))
        influence = (self.lacking - tried * self.lacking.sum() / tried.sum()) / tried.sum()
        photos = 2 if issubclass(self.run.task(cell).outcome, Tally) else 1  # that an attempt needs
        found = (1 - self.absent) ** photos * (1 - with_own * failures_of(self.run, cell).share)
        return Failures(1 - found, photos * influence)


def versions(old: Run, new: Run, only_shared: bool) -> tuple[Version, Version, list[Caution]]:
    """Faces that only the new run has do not query; if ``only_shared``, nor do the old one's."""
    (ours, was), (theirs, now) = _named(old), _named(new)
    match, how = _matched(old, new, ours, theirs)  # for each new face, its old row or -1
    has = match >= 0
    kept = np.isin(np.arange(len(ours)), match)
    if 2 * kept.sum() < len(kept):
        raise InputError(
            f"their data differ (they share {kept.sum():,} of the first one's {len(kept):,} faces, "
            f"going by names such as {ours[0]!r} and {theirs[0]!r})."
        )
    people = np.arange(len(new.faces["people"])) + len(old.faces["people"])
    people[now[has]] = was[match[has]]
    if (people[now[has]] != was[match[has]]).any() or len(np.unique(people)) < len(people):
        raise InputError("they disagree on who is in their faces. Give both the same labels.")
    before, after = (run.manifest.data.failures for run in (old, new))
    lost, more = int(np.sum(~kept)), int(np.sum(~has))
    absent = max(lost - after, len(ours) + before - len(theirs) - after, 0)
    size = len(old.faces["people"]) + len(people)
    # Further faces are no merit, unless the old run failed on them.
    lacking = np.bincount(people[now[~has]], minlength=size) * min(1, before / max(more, 1))
    rows = np.where(has, match, len(ours) + np.arange(len(theirs)))
    first = Version(
        _asking(old, kept | (not only_shared)),
        {"people": np.arange(size), "faces": np.arange(len(ours))},
        lacking if lost or more or before != after else None,
    )
    second = Version(
        _asking(new, has | (more <= before and not only_shared)),
        {"people": people, "faces": rows},
        None if first.lacking is None else np.bincount(was[~kept], minlength=size),
        absent / (len(theirs) + after + absent),
    )
    said = [f"their data differ, so {counted(has.sum(), 'face')} were matched {how}."]
    if lost:
        fate = "no score counts them" if only_shared else "each is an error of the later run"
        said += [f"It lacks or failed on {lost:,} ({listed(np.array(ours)[~kept])}): {fate}."]
    if more > before:
        said += [f"It has {more:,} more, which make its searches harder."]
    if lost or more:
        said += ["To score both on the very same faces, put both models into one run."]
    return first, second, [DataCaution(" ".join(said))]


def _asking(run: Run, faces: Array) -> Run:
    return run if faces.all() else replace(run, faces={**run.faces, "asking": faces})


def _named(run: Run) -> tuple[list[str], Array]:
    """Each face's name and person. One with no name is known by its place among its person's."""
    person = run.faces["person"]
    labels = run.faces["people"][person]
    if "names" in run.faces:
        return told_apart(run.faces["names"], labels), person
    places = pd.Series(person).groupby(person).cumcount() + 1
    return [f"{label}/{place}" for label, place in zip(labels, places, strict=True)], person


def _matched(old: Run, new: Run, ours: list[str], theirs: list[str]) -> tuple[Array, str]:
    if "names" in old.faces and "names" in new.faces:
        found = paired(theirs, ours)
        if found.max() < 0:  # each version's files may lie in a folder of their own
            found = paired([*map(basename, theirs)], [*map(basename, ours)])
        return found, "by name"
    was, now = old.manifest.data, new.manifest.data
    is_whole = was.faces + was.failures == now.faces + now.failures
    if not is_whole or (ours != theirs and not was.failures + now.failures):
        raise InputError(
            "their data differ, and the faces cannot be matched: give both files a column of file "
            "names or ids, or the same labels in the same order."
        )
    return pd.Index(ours).get_indexer(pd.Index(theirs)), "by order, as their labels agree"
