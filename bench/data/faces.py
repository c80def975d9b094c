"""A set of labelled faces, as every reader returns it."""

import functools
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from bench.arrays import Array, digest
from bench.data.ordering import natural_key


@dataclass(frozen=True, eq=False)
class Faces:
    """Images or feature vectors, with who is in each.

    Attributes:
        samples: Grey images ``(n, h, w)``, RGB images ``(n, h, w, 3)`` or vectors ``(n, d)``.
            May be a read-only memory map.
        labels: Each face's person, as text.
        names: Each face's file name; None when faces are known by their row alone.
        columns: Any of ``split`` (train, validation, query, gallery, test or distractor),
            ``camera`` and ``group`` as text, and ``frame`` as numbers.
        landmarks: ``(n, k, 2)`` points as (x, y) in the pixels of ``samples``.
        name: What the report calls the data.
        card: The name of the dataset card that describes it, if one does.
        credit: Who to credit for it.
        reading: Sentences that say what was read and how.
        skipped: The files that were passed over, each with the reason.
        warnings: What the user should know before trusting a score.
    """

    samples: Array
    labels: Array
    names: Array | None = None
    columns: dict[str, Array] = field(default_factory=dict)
    landmarks: Array | None = None
    name: str = "faces"
    card: str | None = None
    credit: str = ""
    reading: tuple[str, ...] = ()
    skipped: tuple[tuple[str, str], ...] = ()
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def has_images(self) -> bool:
        return self.samples.ndim > 2

    @property
    def people(self) -> Array:
        """The distinct labels in natural order: s2 before s10."""
        return self._grouping[0]

    @property
    def person(self) -> Array:
        """Each face's position in ``people``."""
        return self._grouping[1]

    @functools.cached_property
    def _grouping(self) -> tuple[Array, Array]:
        labels = self.labels.astype(str, copy=False)
        # One pass of hashing is several times quicker than sorting a million labels.
        first_rows: dict[str, int] = {}
        first = np.fromiter(map(first_rows.setdefault, labels.tolist(), count()), np.intp)
        keys = list(map(natural_key, first_rows))
        order = sorted(range(len(keys)), key=keys.__getitem__)
        rows = np.fromiter(first_rows.values(), np.intp)[order]
        position = np.empty(len(labels), np.int32)
        position[rows] = np.arange(len(rows))
        return labels[rows], position[first]

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of everything that a score can depend on."""
        columns = [part for name in sorted(self.columns) for part in (name, self.columns[name])]
        return digest(self.samples, self.person, self.landmarks, *columns)

    def name_of(self, row: int) -> str:
        return f"row {row + 1}" if self.names is None else str(self.names[row])
