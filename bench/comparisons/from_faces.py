"""A pipeline's distances between all pairs of some faces, as comparisons."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bench.arrays import Array
from bench.comparisons.listed import Comparisons, Side
from bench.contract import Distance
from bench.errors import InputError
from bench.metrics.fixed.base import batch_rows
from bench.metrics.fixed.kernels.pair_values import reduce_all
from bench.metrics.fixed.vectors import L2
from bench.ranking.exact.blocks import checked_distances, finished, is_built_in
from bench.ranking.exact.matches import concatenated_ranges, run_values
from bench.ranking.exact.packing import slabs
from bench.ranking.exact.tiles import GALLERY_PANEL, TILE_QUERIES, Slab, fill_tile
from bench.threads import in_parts
from ilmnn._lanes import kernel

_SLAB_VALUES = 2**18
# Bounds lie about a millionth below the values. An outlier loosens them, but never past this.
_SLACK = 1e-3
_BLOCK_VALUES, _BLOCK_ROWS = 2**22, 512
# One photo of so many people shows roughly where a false match rate lies.
_SAMPLE = 1000
# A copy is this many times nearer than is usual for one person's photos, and this many deviations.
_COPY_RATIO, _COPY_GAP = 3, 5


@dataclass(frozen=True, eq=False)
class Crowd:
    """Faces under a distance. ``person`` ascends from 0 with no gaps; ``group`` is text."""

    distance: Distance
    vectors: Array
    person: Array
    group: Array
    threads: int = 1

    @cached_property
    def photos(self) -> Array:
        return np.bincount(self.person)

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.photos) - self.photos

    @property
    def people(self) -> int:
        return len(self.photos)

    def only(self, faces: Array) -> "Crowd":
        person = np.unique(self.person[faces], return_inverse=True)[1]
        return replace(self, vectors=self.vectors[faces], person=person, group=self.group[faces])

    def without_copies(self) -> "Crowd":
        first, second = self.own_pairs()
        copied = np.isin(np.arange(len(self.person)), second[self.are_copies(first, second)])
        return self.only(~copied) if copied.any() else self

    def are_copies(self, first: Array, second: Array) -> Array:
        """Which of these pairs of one person's photos have the same features, or nearly."""
        apart = replace(self, distance=L2()).between(first, second)
        if not apart.any():
            return apart == 0
        # The spread is taken above the middle, where there are no copies.
        usual, high = np.quantile(apart[apart > 0], [0.5, 0.84])
        return apart < usual / max(_COPY_RATIO, (high / usual) ** _COPY_GAP)

    def between(self, first: Array, second: Array) -> Array:
        """The exact distance of each pair. Those that share a first face are best consecutive."""
        edges = np.append(np.flatnonzero(np.diff(first, prepend=-1)), len(first))

        def work(part: slice) -> Array:
            starts, step = edges[:-1][part], batch_rows(self.vectors.shape[1])
            runs = second, starts, edges[1:][part]
            return run_values(self.distance, self.vectors[first[starts]], self.vectors, runs, step)

        return self.finish(self.in_blocks(work, len(edges) - 1) if len(first) else np.empty(0))

    def finish(self, values: Array) -> Array:
        if not np.isfinite(values).all():
            raise InputError("The metric gave a distance that is NaN or infinite.")
        return finished(self.distance, values)

    def in_blocks(self, work: Callable[[slice], Array], rows: int) -> Array:
        """``work`` on blocks of queries that are small enough to be compared with every face."""
        step = int(np.clip(_BLOCK_VALUES // max(self.vectors.shape), 1, _BLOCK_ROWS))
        threads = self.threads if is_built_in(self.distance) else 1
        return np.concatenate(list(in_parts(work, rows, step, threads)))

    def sample(self) -> Array:
        """Reduced values between some of the people. A tie with one of them lies above it."""
        count = min(self.people, _SAMPLE)
        some = self.vectors[self.starts[np.arange(count) * self.people // count]]
        bounds, gain = lower_bounds(self.distance, some, some)
        lowered = 1 - 4 * _SLACK * is_built_in(self.distance)
        return bounds[np.tri(count, k=-1, dtype=bool)].astype(float) * (lowered / gain)

    def all_pairs(self, limit: float) -> Comparisons:
        """With the impostors whose reduced value is under ``limit``."""

        def close(rows: slice) -> Array:
            later = self.vectors[rows.start :]
            bounds, gain = lower_bounds(self.distance, self.vectors[rows], later)
            found = np.flatnonzero(bounds < gain * limit)
            first, second = self.person[np.add(np.divmod(found, len(later)), rows.start)]
            values = bounds.ravel()[found].astype(float) / gain
            return np.column_stack([values, first, second])[first < second]

        values, *owners = self.in_blocks(close, len(self.person)).T
        impostors = Side(self.finish(values), tuple(np.array(owners, int)))
        first, second = self.own_pairs()
        genuine = Side(self.between(first, second), (self.person[first],))
        return Comparisons(genuine, impostors, np.arange(self.people), photos=self.photos)

    def own_pairs(self) -> tuple[Array, Array]:
        faces = np.arange(len(self.person))
        later = (self.starts + self.photos)[self.person] - faces - 1
        return np.repeat(faces, later), concatenated_ranges(faces + 1, later)


def lower_bounds(distance: Distance, queries: Array, gallery: Array) -> tuple[Array, float]:
    """For each query and gallery row, at most ``gain`` times their reduced value; and that gain.

    They come at the speed of the ranking's float32 tiles.
    """
    step = min(len(gallery), max(GALLERY_PANEL, _SLAB_VALUES // gallery.shape[1]))
    if not is_built_in(distance):
        return checked_distances(distance, queries, gallery, step), 1.0
    found = np.empty((len(queries), len(gallery)), np.float32)
    for slab in slabs(distance, queries, gallery, distance.check(queries, gallery), step):
        _lower(slab, found)
        part = found[:, slab.first : slab.first + step]
        if np.median(slab.errors) > _SLACK * np.median(part[:, -1]):
            exact = reduce_all(slab.reduction, slab.queries, slab.rows)
            part[:] = slab.gain * (1 - 2.0**-22) * exact
    return found, slab.gain


@kernel
def _lower(slab: Slab, found: Array) -> None:
    for i in range(len(found)):
        if i % TILE_QUERIES == 0:
            fill_tile(slab, i)
        row = slab.tile[i % TILE_QUERIES]
        target = found[i, slab.first : slab.first + len(slab.rows)]
        offset = np.float32(slab.terms[i] - slab.errors[i])
        for j in range(len(target)):
            target[j] = max(row[j] + offset, np.float32(0))
