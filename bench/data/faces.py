"""A set of labelled faces, and the draft of one that readers fill in."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from itertools import count
from typing import IO, TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import xxhash

from bench.arrays import Array, digest
from bench.data.labels import natural_key
from bench.data.vocabulary import meaning_of
from bench.messages import guesses_in

if TYPE_CHECKING:
    from bench.data.images.view import View

Opener = Callable[[], IO[bytes]]
# Where the labels come from. In a library only "some" faces have one, and none is guessed.
Labelling = Literal["here", "here, if any", "some", "elsewhere"]

PER_FACE = ("split", "camera", "frame", "group", "template", "media", "quality")
UNUSED = "not used"
_EXAMPLES = 200
_BLOCK_VALUES = 2**20
_PROBES = 8


class OutsideFacts(NamedTuple):
    """What is known before a file is read: whether it must have labels, and its likely shape.

    Attributes:
        labels_have_names: A labels file names its faces, so their order says nothing.
        listed: The names in the lists of pairs.
        table: ``labels`` for a labels file, which ``follows_table`` if the faces are in one too.
    """

    labelling: Labelling = "here"
    labels: int | None = None
    values_per_face: int | None = None
    labels_have_names: bool = False
    listed: frozenset[str] = frozenset()
    table: str = ""
    follows_table: bool = False
    in_library: bool = False  # where the faces of one photo must be known


class Failure(NamedTuple):
    """A photo that gave no face. ``person`` is empty if that is not known.

    ``model`` is the one of several models or finders that failed on it, or empty if all did alike.
    """

    name: str
    person: str
    reason: str
    model: str = ""


class Framing(NamedTuple):
    """What reading did to the images, for a query to be treated alike."""

    crop: tuple[int, ...] | None = None
    resize: tuple[int, int] | None = None
    pixel_factor: float = 1.0


@dataclass(frozen=True, eq=False)
class Faces:
    """Images or feature vectors, with who is in each.

    Attributes:
        samples: Grey images ``(n, h, w)``, RGB images ``(n, h, w, 3)`` or vectors ``(n, d)``.
            May be a read-only memory map. For pipelines that find faces: undecoded photos
            ``(n,)``, and then the crops of the first of the ``views``.
        labels: Each face's person, as text.
        names: Each face's file name or else its id; None when faces are known by their row alone.
        columns: Any of ``split`` (train, validation, query, gallery, test or distractor),
            ``camera``, ``group``, ``template`` and ``media`` as text, and ``frame`` and
            ``quality`` as numbers.
        landmarks: ``(n, k, 2)`` points as (x, y) in the pixels of ``samples``.
        name: What the report calls the data.
        card: The name of the dataset card that describes it, if one does.
        credit: Who to credit for it.
        reading: Sentences that say what was read and how.
        guesses: Those of the sentences that rest on a look at values or shapes, and not on a
            flag, a name or the only possibility.
        skipped: The files that were passed over, each with the reason.
        warnings: What the user should know before trusting a score.
        failures: The photos in which no face was found, and so are not among the samples.
        embeddings: Further vectors of the same faces, by the name of the model that made them.
        source_rows: Each face's row before ``leave_out`` or failed vectors took some away; None if
            nothing did.
        failed_rows: The rows, counted alike, of the vectors that failed: the last ``failures``.
        framing: The crop, size and pixel scale that reading gave the images.
        attributes: The columns that have no role, and those that ``--group`` names, by name: as
            floats with NaN where empty, or as text.
        grouped_by: The names of those that ``--group`` names.
        aligned: The user says that the images are cut as the networks want them.
        views: The same faces as each detector and template gives them.
        checksums: Of each face's photo, if the samples are crops from those.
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
    failures: tuple[Failure, ...] = ()
    embeddings: dict[str, Array] = field(default_factory=dict)
    source_rows: Array | None = None
    framing: Framing = field(default_factory=Framing)
    guesses: tuple[str, ...] = ()
    failed_rows: tuple[int, ...] = ()
    attributes: dict[str, Array] = field(default_factory=dict)
    grouped_by: tuple[str, ...] = ()
    aligned: bool = False
    views: dict[str, "View"] = field(default_factory=dict)
    checksums: Array | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def has_images(self) -> bool:
        return self.samples.ndim > 2 or self.are_photos

    @property
    def are_photos(self) -> bool:
        return self.samples.dtype == object

    @property
    def view(self) -> "View | None":
        return next(iter(self.views.values()), None)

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
        columns += [part for name in self.grouped_by for part in (name, self.attributes[name])]
        models = [part for model in self.embeddings.items() for part in model]
        content = self.samples if self.checksums is None else self.checksums
        return digest(content, self.person, self.landmarks, *columns, *models)

    @property
    def rows_in_file(self) -> Array:
        return np.arange(len(self)) if self.source_rows is None else self.source_rows

    def name_of(self, row: int) -> str:
        return _name_of(self, row)

    def take(self, rows: Array) -> "Faces":
        """Only these faces, in this order."""
        own: dict[str, Any] = {"source_rows": self.rows_in_file[rows]}
        own["views"] = {name: view.take(rows) for name, view in self.views.items()}
        own["samples"] = self.samples.take(rows, 0)
        for name in ("labels", "names", "landmarks", "checksums"):
            own[name] = None if (values := getattr(self, name)) is None else values[rows]
        for name in ("columns", "attributes", "embeddings"):
            own[name] = {key: values[rows] for key, values in getattr(self, name).items()}
        return replace(self, **own)


@dataclass
class Draft:
    """The fields of ``Faces``, before they are complete and checked.

    Attributes:
        from_matlab: Rows of pixels are expected to list their images column by column.
        are_pixels: Rows that stay vectors look like images, so a row of zeros is a black one.
        from_text: Bytes only save memory, and become floats unless they turn out to be images.
        source_sizes: Each image's (height, width) before --crop and --resize, once applied.
        files: A way to open each image that is yet to be decoded.
        ids: Columns that tell the rows apart, by their names without case or punctuation.
        parts: The names of the columns or variables that were seen.
        heeded: The flags that have meant something, as ``--grey`` or ``--ignore age``.
        why_unlabelled: The message for the user, if no labels turn up.
    """

    samples: Array = field(default_factory=lambda: np.empty((0, 0)))
    labels: Array | None = None
    names: Array | None = None
    columns: dict[str, Array] = field(default_factory=dict)
    landmarks: Array | None = None
    reading: list[str] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    framing: Framing = field(default_factory=Framing)
    from_matlab: bool = False
    are_pixels: bool = False
    from_text: bool = False
    source_sizes: Array | None = None
    files: dict[str, Opener] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    source_rows: Array | None = None
    failed_rows: list[int] = field(default_factory=list)
    attributes: dict[str, Array] = field(default_factory=dict)
    grouped_by: list[str] = field(default_factory=list)
    ids: dict[str, Array] = field(default_factory=dict)
    parts: list[str] = field(default_factory=list)
    heeded: set[str] = field(default_factory=set)
    why_unlabelled: str = (
        "No column holds the labels. Name one with --labels NAME or NUMBER, or pass --labels FILE."
    )

    def __len__(self) -> int:
        per_face = (self.samples, self.labels, self.names, self.columns.get("template"))
        return max(len(one) for one in per_face if one is not None)

    def name_of(self, row: int) -> str:
        return _name_of(self, row)

    @property
    def paths(self) -> list[str]:
        return [] if self.names is None else self.names.tolist()

    def note(self, role: str, what: str, why: str) -> None:
        """Say what has a role. A reason that is a ``Guess`` makes the sentence one."""
        self.reading.append(type(why)(f"{role.capitalize()}: {what} ({why})."))

    def keep(self, rows: Array | list[int]) -> None:
        """Reduce or reorder everything that has an entry per face."""
        for name in ("samples", "labels", "names", "landmarks", "source_sizes", "source_rows"):
            if (values := getattr(self, name)) is not None and len(values):
                setattr(self, name, values[rows])
        self.columns = {name: values[rows] for name, values in self.columns.items()}
        self.attributes = {name: values[rows] for name, values in self.attributes.items()}
        self.ids = {name: values[rows] for name, values in self.ids.items()}

    def skip(self, unwanted: Array, reason: str) -> None:
        """Pass over the rows that are marked as ``unwanted``."""
        self.skipped += [(self.name_of(row), reason) for row in np.flatnonzero(unwanted).tolist()]
        if unwanted.any():
            self.keep(np.flatnonzero(~unwanted))

    def number_rows(self) -> Array:
        """From now on, remember which row each face was."""
        self.source_rows = np.arange(len(self)) if self.source_rows is None else self.source_rows
        return self.source_rows

    def fail(self, failed: Array, reasons: Array, names: Array | None = None) -> None:
        """Move the rows that are marked as ``failed`` to the failures."""
        for row in np.flatnonzero(failed).tolist():
            name = (self.name_of(row) if names is None else str(names[row])) or f"row {row + 1}"
            person = "" if self.labels is None else str(self.labels[row])
            self.failures.append(Failure(name, person, str(reasons[row])))
        if failed.any():
            self.keep(np.flatnonzero(~failed))

    def finished(self, **about: Any) -> Faces:
        """``about`` has the fields that readers do not fill in, such as the ``name``."""
        shared = {f.name: getattr(self, f.name) for f in fields(Faces) if hasattr(self, f.name)}
        shared |= {name: tuple(value) for name, value in shared.items() if isinstance(value, list)}
        shared |= {"reading": tuple(map(str, self.reading)), "guesses": guesses_in(self.reading)}
        return Faces(**shared | about)


def _name_of(faces: Faces | Draft, row: int) -> str:
    if faces.names is not None:
        return str(faces.names[row])
    return f"row {(row if faces.source_rows is None else faces.source_rows[row]) + 1}"


def is_row_number(column: str, ids: list[str]) -> bool:
    """Whether ids only count the rows of their own file, and so match nothing in another."""
    is_anonymous = not column or (
        meaning_of(column) == "index" and not column.endswith(("id", "ids"))
    )
    counted = map(str, count(int(ids[0] == "1")))
    return is_anonymous and all(own == number for own, number in zip(ids, counted, strict=False))


def blocks(samples: Array) -> Iterator[tuple[int, Array]]:
    """(First row, rows) in pieces small enough that a test on one needs no memory to speak of."""
    step = max(1, _BLOCK_VALUES // max(1, samples[:1].size))
    for start in range(0, len(samples), step):
        yield start, samples[start : start + step]


def every_few(samples: Array) -> Array:
    return samples[:: math.ceil(len(samples) / _EXAMPLES)]


def duplicate_groups(faces: Faces) -> list[Array]:
    """The rows of each set of identical samples, ordered by their first row."""
    groups: dict[bytes, list[int]] = {}
    for row in _suspects(faces.samples) if faces.checksums is None else range(len(faces)):
        # Adding zero turns -0.0 into 0.0, which is the same value in other bytes.
        own = faces.samples[row] + 0 if faces.checksums is None else faces.checksums[row]
        content = own.tobytes()
        groups.setdefault(xxhash.xxh3_128_digest(content), []).append(row)
    return [np.array(rows) for rows in groups.values() if len(rows) > 1]


def _suspects(samples: Array) -> list[int]:
    """Rows that agree with another in a few places. Only these need hashing in full."""
    places = np.linspace(0, samples[0].size - 1, _PROBES + 2).astype(int)[1:-1]
    key = np.zeros(len(samples))
    for index in zip(*np.unravel_index(places, samples.shape[1:]), strict=True):
        key = key * np.pi + samples[:, *index]
    _, group, counts = np.unique(key, return_inverse=True, return_counts=True)
    return np.flatnonzero(counts[group] > 1).tolist()
