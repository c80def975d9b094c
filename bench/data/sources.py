"""Which reader a path needs, and where its labels come from."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from bench.data.array_files import FORMATS, read_arrays
from bench.data.excluding import exclude_rows
from bench.data.faces import Draft, Opener
from bench.data.formats import format_of, path_meant
from bench.data.known_datasets import NAMED
from bench.data.label_files import attach, is_matched, read_labels
from bench.data.messages import Guess, about, quoted, shell_word
from bench.data.options import AS_FOUND, ReadOptions, idle_flags
from bench.data.roles.by_shape import OutsideFacts
from bench.data.roles.paths import camera_by_name, folder_roles, label_by_path
from bench.data.roles.variables import read_variables
from bench.errors import InputError, nearest

_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")
_MANIFEST = "manifest.csv"
# The flags that a kind of file has a use for, if it is no file of arrays.
_FLAGS_FOR = {
    "images": set(),
    "parquet": {"--features", "--skip-incomplete"},
    "text": {"--features", "--skip-incomplete", "--header", "--encoding"},
}


@contextmanager
def list_photos(
    path: Path, options: ReadOptions = AS_FOUND
) -> Iterator[tuple[Draft, dict[str, Opener]]]:
    """The labelled photos of a folder, archive or table, undecoded, and a way to open each."""
    with ExitStack() as keep_open:
        with about(path.name):
            draft = read_labelled(path, options, keep_open=keep_open)
            if not draft.files:
                raise InputError("It holds no photos. Pass a folder, an archive or a list of them.")
            draft.warnings += idle_flags(vars(options), draft.heeded)
        wanted = set(draft.paths)
        yield draft, {name: opener for name, opener in draft.files.items() if name in wanted}


def read_labelled(
    origin: str | Path,
    options: ReadOptions,
    needs_labels: bool = True,
    keep_open: ExitStack | None = None,
) -> Draft:
    """Faces with the labels of a file of labels, a pattern, the data itself or its paths."""
    if options.labels and options.label_pattern:
        raise InputError("--labels and --label-pattern both say who is who: give one.")
    origin = _manifest_in(origin) or origin
    kind = "named" if isinstance(origin, str) else format_of(origin)
    annotations, outside = None, OutsideFacts("here" if needs_labels else "here, if any")
    if path := _labels_file(options.labels, kind) if options.labels else None:
        options = replace(options, labels=None)
        annotations = read_labels(path, options)
        outside = OutsideFacts("elsewhere", count=len(annotations))
    elif options.label_pattern:
        outside = OutsideFacts("elsewhere")
    draft = read_source(origin, options, outside, keep_open)
    # Labels that go by position count all the rows that the file has.
    if not annotations or is_matched(draft, annotations):
        exclude_rows(draft, options.exclude)
    if annotations and path:
        attach(draft, annotations)
        draft.heeded |= _FLAGS_FOR.get(format_of(path), set()) - {"--features"}
        exclude_rows(draft, options.exclude)
        folder_roles(draft, needs_person=False)
    elif options.label_pattern or (draft.labels is None and draft.names is not None):
        _label_by_path(draft, origin, options.label_pattern, needs_labels)
    camera_by_name(draft)
    _group_by_role(draft, options)
    return draft


def read_source(
    origin: str | Path,
    options: ReadOptions,
    outside: OutsideFacts,
    keep_open: ExitStack | None = None,
) -> Draft:
    """With ``keep_open``, images are left undecoded in ``Draft.files``, and stay open with it."""
    if isinstance(origin, str):
        return NAMED[origin]()
    origin = _manifest_in(origin) or origin
    kind = format_of(origin)
    with ExitStack() as stack:
        # Pillow and Arrow are slow to import, and a file of arrays needs neither.
        if kind in FORMATS:
            draft = read_variables(read_arrays(origin, kind), options, outside)
        elif kind == "images":
            from bench.data.images.collection import list_collection

            draft = list_collection(origin, options, keep_open or stack)
        else:
            from bench.data.tables.face_rows import read_face_rows

            draft = read_face_rows(origin, options, outside.labelling)
        if draft.files and keep_open is None:
            from bench.data.images.collection import decode_files

            decode_files(draft, options)
    draft.heeded |= _FLAGS_FOR.get(kind, {"--variable", "--faces-in", "--skip-incomplete"})
    return draft


def _manifest_in(origin: str | Path) -> Path | None:
    """A folder that the prepare command wrote is read through its manifest."""
    if isinstance(origin, str) or not (path := origin / _MANIFEST).is_file():
        return None
    with path.open("rb") as file:
        header = file.readline(4096)
    return path if all(name in header for name in (b"path", b"source", b"failure")) else None


def _labels_file(labels: str, kind: str) -> Path | None:
    has_names = kind not in ("named", "images", "npy")
    # Among columns, a pattern such as 'person*' is no path unless it has a suffix.
    is_path = not has_names or "." in labels or Path(labels).is_file()
    if is_path and (path := path_meant(labels)) and path.is_file():
        return path
    if not has_names:
        raise InputError(f"The labels file {quoted(labels)} does not exist.")
    return None


def _group_by_role(draft: Draft, options: ReadOptions) -> None:
    if options.group and "--group" not in draft.heeded:
        if options.group in draft.columns:
            draft.columns["group"] = draft.columns[options.group].astype(str)
            return
        hint = "Give it in a table of labels, with --labels FILE."
        raise InputError(
            f"--group {quoted(options.group)} is no column or variable with a value per face. "
            + (nearest(options.group, draft.parts) if draft.parts else hint)
        )


def _label_by_path(draft: Draft, origin: str | Path, pattern: str | None, needed: bool) -> None:
    tables = [name for name, why in draft.skipped if why == "not an image"]
    tables, hint = [name for name in tables if name.lower().endswith(_TABLE_SUFFIXES)], ""
    if tables:
        flag = f"--labels {shell_word(str(Path(origin, tables[0])))}"
        way = f"pass {flag}" if Path(origin).is_dir() else "unpack it and pass it as --labels"
        hint = f"If {quoted(tables[0])} holds the labels, {way}."
    try:
        label_by_path(draft, pattern)
    except InputError as error:
        if needed or pattern:
            raise InputError(f"{error} {hint}".strip()) from None
    draft.reading += [Guess(f"Tables among the images are not read. {hint}")] if tables else []
