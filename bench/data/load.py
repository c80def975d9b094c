"""A dataset's name, a path or arrays in memory to labelled faces."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from difflib import get_close_matches
from glob import escape
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from bench.data.array_files import FORMATS
from bench.data.decisions import as_decided
from bench.data.distractors import add_distractors
from bench.data.faces import PER_FACE, Draft, Faces, Labelling, Opener, OutsideFacts, is_row_number
from bench.data.formats import TABLES, format_of, path_meant, paths_meant
from bench.data.known_datasets import NAMED, Card, card_for, cards
from bench.data.label_files import attach, is_matched, read_labels
from bench.data.labels import as_column, as_labels, as_text, doubts, one_spelling, unknown_among
from bench.data.leaving_out import (
    drop_excluded,
    drop_incomplete,
    drop_junk,
    drop_zeros,
)
from bench.data.options import AS_FOUND, ReadOptions, idle_flags
from bench.data.roles.paths import camera_by_name, folder_roles, label_by_path
from bench.data.standard_form import standardise
from bench.errors import InputError, nearest
from bench.messages import Guess, about, counted, listed, one_line, quoted, shell_word

_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")
_CLUSTER = "To group faces that have no labels, use bench cluster."
_MANIFEST = "manifest.csv"
# The flags that a kind of file has a use for, if it is no file of arrays.
_FLAGS_FOR = {
    "images": set(),
    "json": {"--features", "--skip-incomplete", "--encoding"},
    "parquet": {"--features", "--skip-incomplete"},
    "text": {"--features", "--skip-incomplete", "--header", "--encoding"},
}


def load(
    source: str | Path,
    options: ReadOptions = AS_FOUND,
    *,
    labelling: Labelling = "here",
    heeded: set[str] | None = None,
    photos: bool = False,
    listed: frozenset[str] = frozenset(),
) -> Faces:
    """Read a named dataset, a folder or archive of images, a file of arrays, or a table.

    Unless the ``labelling`` is "here", a face may have no label, which is then the empty text.
    A flag that means nothing is warned of, unless other files share the flags: then ``heeded``
    gathers those that did, for ``idle_flags``. With ``photos``, image files are left undecoded,
    unless a flag asks for their pixels to be changed. ``listed``: the names in the lists of pairs.
    """
    origin = _located(source)
    extra = _located(options.distractors) if options.distractors else None
    name = _name_of(origin)
    photos &= not (options.crop or options.resize or options.grey or options.image_size)
    with about(name), ExitStack() as files:
        card = cards()[origin] if isinstance(origin, str) else card_for(origin)
        sized = options
        if card and card.image_size and not (options.image_size or options.vectors):
            sized = replace(options, image_size=card.image_size)
        draft = _labelled(origin, sized, labelling, files if photos else None, listed)
        _keep_photos(draft, files)
        ids = [v for name, v in draft.ids.items() if not is_row_number(name, v.tolist())]
        draft.names = ids[0] if ids and draft.names is None else draft.names
        drop_incomplete(draft, options.skip_incomplete)
        drop_junk(draft)
        values_per_face = draft.samples[:1].size
        standardise(draft, sized)
        _check_labels(draft, labelling, options.match_case, options.person)
    if extra is not None:
        with about(_name_of(extra)), ExitStack() as files:
            plain = replace(options, labels=None, label_pattern=None, group=(), column=())
            plain = replace(plain, variable=None, faces_in=None)
            outside = OutsideFacts("elsewhere", values_per_face=values_per_face)
            more = _read(extra, plain, outside, files if draft.samples.dtype == object else None)
            _keep_photos(more, files)
            add_distractors(draft, more, _name_of(extra), plain)
    draft.heeded |= {"--encoding"} if options.leave_out else set()
    draft.heeded |= {"--aligned"} if draft.samples.ndim != 2 else set()
    if heeded is None:
        draft.warnings += idle_flags(vars(options), draft.heeded)
    else:
        heeded |= draft.heeded
    return _finished(draft, name, card, options)


def from_arrays(
    samples: ArrayLike,
    labels: ArrayLike,
    labelling: Labelling = "here",
    *,
    names: ArrayLike | None = None,
    landmarks: ArrayLike | None = None,
    image_size: tuple[int, int] | str | None = None,
    leave_out: str | Path | None = None,
    aligned: bool = False,
    match_case: bool = False,
    person: str | None = None,
    **columns: ArrayLike,
) -> Faces:
    """Faces from arrays in memory, checked and shaped as those from files are.

    Args:
        samples: Vectors ``(n, d)``, or images ``(n, h, w)`` or ``(n, h, w, 3)``.
        labels: Each face's person, as numbers, text or one-hot rows.
        names: What to call each face in reports.
        landmarks: ``(n, k, 2)`` points as (x, y) in pixels.
        image_size: (height, width), if the vectors are pixels.
        leave_out: A table of faces to leave out, by ``name`` or else ``row``.
        aligned: The images are faces cut as the networks want them.
        match_case: Take Ann and ann for two people.
        person: Who is in all of them, in place of the labels.
        columns: Any of ``split``, ``camera``, ``frame``, ``group``, ``template``, ``media`` and
            ``quality``, with a value per face.
    """
    for role in columns.keys() - set(PER_FACE):
        raise InputError(f"There is no column {quoted(role)}. {nearest(role, PER_FACE)}")
    given = {"samples": samples, "labels": labels, "names": names, "landmarks": landmarks}
    try:
        arrays = {k: np.atleast_1d(v) for k, v in (given | columns).items() if v is not None}
    except ValueError as error:
        raise InputError(f"The arrays' rows differ in length ({one_line(error)}).") from None
    draft = Draft(arrays.pop("samples"), reading=["Given as arrays."])
    arrays["labels"] = as_labels(arrays["labels"])
    count = len(draft.samples)
    for role, values in arrays.items():
        if len(values) != count or (values.ndim > 1 and role != "landmarks"):
            raise InputError(
                f"There are {counted(count, 'face')}, but {role} has shape {values.shape}. "
                "Give one value per face."
            )
    draft.labels, draft.landmarks = arrays["labels"], arrays.get("landmarks")
    draft.names = as_text(arrays["names"]) if "names" in arrays else None
    draft.columns = {role: as_column(role, arrays[role]) for role in PER_FACE if role in arrays}
    drop_incomplete(draft, every=False)
    options = ReadOptions(image_size=image_size, leave_out=leave_out)  # type: ignore[arg-type]
    standardise(draft, options)
    _check_labels(draft, labelling, match_case, person)
    return _finished(draft, "arrays", None, replace(options, aligned=aligned))


@contextmanager
def list_photos(
    path: Path, options: ReadOptions = AS_FOUND, labelling: Labelling = "here"
) -> Iterator[tuple[Draft, dict[str, Opener]]]:
    """The labelled photos of a folder, archive or table, undecoded, and a way to open each."""
    with ExitStack() as keep_open:
        with about(path.name):
            draft = _labelled(path, options, labelling, keep_open)
            if not draft.files:
                raise InputError("It holds no photos. Pass a folder, an archive or a list of them.")
            draft.warnings += idle_flags(vars(options), draft.heeded)
        wanted = set(draft.paths)
        yield draft, {name: opener for name, opener in draft.files.items() if name in wanted}


def _labelled(
    origin: str | Path,
    options: ReadOptions,
    labelling: Labelling = "here",
    keep_open: ExitStack | None = None,
    in_pairs: frozenset[str] = frozenset(),
) -> Draft:
    """Faces with the labels of a file of labels, a pattern, the data itself or its paths."""
    if options.labels and options.label_pattern:
        raise InputError("--labels and --label-pattern both say who is who: give one.")
    if options.person and (options.labels or options.label_pattern):
        raise InputError("--person says who is in all of the photos: give no other labels.")
    origin = _manifest_in(origin) or origin
    kind = "named" if isinstance(origin, str) else format_of(origin)
    annotations = None
    outside = OutsideFacts(labelling, listed=in_pairs)
    if files := _labels_files(options.labels, kind) if options.labels else []:
        options = replace(options, labels=None)
        own = OutsideFacts(listed=in_pairs, table="labels", follows_table=kind in TABLES)
        own = own._replace(labelling="some") if labelling == "some" else own
        annotations = read_labels(files, options, own)
        has_names = annotations.names is not None or bool(annotations.ids)
        count = None if labelling == "some" else len(annotations)
        outside = OutsideFacts("elsewhere", count, labels_have_names=has_names)
    elif options.label_pattern:
        outside = outside._replace(labelling="elsewhere")
    draft = _read(origin, options, outside._replace(in_library=labelling == "some"), keep_open)
    # Labels that go by position count all the rows that the file has.
    if not annotations or is_matched(draft, annotations):
        drop_excluded(draft, options.exclude)
    if annotations:
        attach(draft, annotations, labelling == "some")
        draft.heeded |= _FLAGS_FOR.get(format_of(files[0]), set()) - {"--features"}
        drop_excluded(draft, options.exclude)
        folder_roles(draft, needs_person=False)
    elif labelling == "some":
        if options.label_pattern:
            label_by_path(draft, options.label_pattern, may_lack=True)
    elif draft.labels is None and "faces_found" in draft.parts and not options.label_pattern:
        # Its crops are named after their photos, and the faces of one photo are not one person.
        draft.why_unlabelled = "Its photos had no labels. Pass --labels FILE or --label-pattern."
    elif options.label_pattern or (draft.labels is None and draft.paths and not options.person):
        _label_by_path(draft, origin, options, labelling == "here")
    camera_by_name(draft)
    _group_by_role(draft, options)
    return draft


def _read(
    origin: str | Path,
    options: ReadOptions,
    outside: OutsideFacts,
    keep_open: ExitStack | None = None,
) -> Draft:
    """With ``keep_open``, images are left undecoded in ``Draft.files``, and stay open with it."""
    if isinstance(origin, str):
        return NAMED[origin]()
    origin = _manifest_in(origin) or origin
    kind = format_of(origin, options.vectors)
    with ExitStack() as stack:
        # Pillow and Arrow are slow to import, and each reader needs only one.
        if kind in FORMATS:
            from bench.data.roles.variables import read_variables

            draft = read_variables(origin, kind, options, outside)
        elif kind == "images":
            from bench.data.images.listing import list_collection

            draft = list_collection(origin, options, keep_open or stack)
        else:
            from bench.data.roles.face_rows import read_face_rows

            draft = read_face_rows(origin, options, outside)
        if draft.files and keep_open is None:
            from bench.data.images.stacking import decode_files

            decode_files(draft, options)
    draft.heeded |= _FLAGS_FOR.get(kind, {"--variable", "--faces-in", "--skip-incomplete"})
    return draft


def _keep_photos(draft: Draft, keep_open: ExitStack) -> None:
    if draft.files:
        from bench.data.undecoded import leave_undecoded

        leave_undecoded(draft, keep_open)


def _manifest_in(origin: str | Path) -> Path | None:
    """A folder that the prepare command wrote is read through its manifest."""
    if isinstance(origin, str) or not (path := origin / _MANIFEST).is_file():
        return None
    with path.open("rb") as file:
        header = file.readline(4096)
    return path if all(name in header for name in (b"path", b"source", b"failure")) else None


def _labels_files(labels: str, kind: str) -> list[Path]:
    has_names = kind not in ("named", "images", "npy")
    # Among columns, a pattern such as 'person*' is no path unless it has a suffix.
    is_path = not has_names or "." in labels or Path(labels).is_file()
    files = [path for path in paths_meant(labels) if path.is_file()] if is_path else []
    if not (files or has_names):
        raise InputError(f"The labels file {quoted(labels)} does not exist.")
    return files


def _group_by_role(draft: Draft, options: ReadOptions) -> None:
    """--group may also name what the paths or the variables' names gave."""
    for name in (name for name in options.group if f"--group {name}" not in draft.heeded):
        if (values := (draft.attributes | draft.columns).get(name)) is None:
            hint = "Give it in a table of labels, with --labels FILE."
            raise InputError(
                f"--group {quoted(name)} is no column or variable with a value per face. "
                + (nearest(name, draft.parts) if draft.parts else hint)
            )
        if not draft.grouped_by:
            draft.columns["group"] = values.astype(str)
        draft.attributes[name] = values.astype(float if values.dtype.kind in "iuf" else str)
        draft.grouped_by.append(name)


def _label_by_path(draft: Draft, origin: str | Path, options: ReadOptions, needed: bool) -> None:
    tables = [name for name, why in draft.skipped if why == "not an image"]
    tables, hint = [name for name in tables if name.lower().endswith(_TABLE_SUFFIXES)], ""
    if tables:
        flag = f"--labels {shell_word(str(Path(origin, tables[0])))}"
        way = f"pass {flag}" if Path(origin).is_dir() else "unpack it and pass it as --labels"
        hint = f"If {quoted(tables[0])} holds the labels, {way}."
    try:
        label_by_path(draft, options.label_pattern)
    except InputError as error:
        if options.person is not None and not options.label_pattern:
            homes = [file.parent.name for file in Path(origin).glob(f"*/{escape(draft.paths[0])}*")]
            if homes and not any("/" in name for name in draft.paths):
                draft.labels = np.full(len(draft), homes[0])
                draft.note("person", f"the one folder, {quoted(homes[0])}", Guess("or --person"))
                return
            hint = f"{hint} If all are of one person, pass --person NAME.".strip()
        if needed or options.label_pattern:
            raise InputError(f"{error} {hint}".strip()) from None
        draft.why_unlabelled = str(error)
    draft.reading += [Guess(f"Tables among the images are not read. {hint}")] if tables else []


def _located(source: str | Path) -> str | Path:
    """A dataset's name, or a path that exists. A name wins: ./lfw means the folder."""
    if isinstance(source, str) and source in NAMED:
        return source
    if path := path_meant(source):
        return path
    close = get_close_matches(str(source).lower(), NAMED, n=1)
    hint = f"Did you mean '{close[0]}'?" if close else f"Pass a path, or one of {', '.join(NAMED)}."
    raise InputError(f"{quoted(source)} does not exist. {hint}")


def _name_of(origin: str | Path) -> str:
    return origin if isinstance(origin, str) else origin.absolute().name or origin.resolve().name


def _check_labels(draft: Draft, labelling: Labelling, match_case: bool, person: str | None) -> None:
    if person:
        if draft.labels is not None and len(set(draft.labels.tolist())) > 1:
            raise InputError("Its labels name several people: leave out --person.")
        draft.labels = as_text(np.full(len(draft), person))
    if draft.labels is None:
        if labelling == "here":
            raise InputError(f"{draft.why_unlabelled} {_CLUSTER}")
        draft.labels = np.full(len(draft), "")
        return
    draft.labels, merged = one_spelling(draft.labels, match_case)
    draft.warnings += merged
    people = sorted(set(draft.labels.tolist()))
    if labelling == "some":
        draft.labels = np.where(np.isin(draft.labels, unknown_among(people)), "", draft.labels)
        return
    if people[0] == "":
        face = draft.name_of(int(np.argmax(draft.labels == "")))
        raise InputError(f"The label of {face} is empty or NaN. Give every face one.")
    if len(people) < 2 and person is None:
        raise InputError(
            f"Every face is of a single person, {quoted(people[0])}, and at least two are needed. "
            "If the labels are misread, pass --labels or --label-pattern."
        )
    draft.warnings += doubts(people)


def _finished(draft: Draft, name: str, card: Card | None, options: ReadOptions) -> Faces:
    with about(name):
        drop_zeros(draft)
    if failed := [failure.name for failure in draft.failures]:
        note = f"Set aside {counted(len(failed), 'photo')} without a face: {listed(failed)}."
        draft.reading.append(Guess(note) if draft.failed_rows else note)
    known = {"card": card.name, "credit": card.credit} if card else {}
    faces = draft.finished(name=name, aligned=options.aligned, **known)
    return as_decided(faces, options.leave_out, options.encoding)
