"""What a user can name, declared once: the flags and the Python keywords both come from here."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields
from itertools import product
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar, Literal, get_args

from bench.data.options import LIST_FLAGS, ReadOptions
from bench.errors import InputError, nearest
from bench.messages import shell_word

_IN_MEMORY = "Or the result of `load`, or `(samples, labels)`."
_OWN_STEP = "Or a scikit-learn transformer, or a function."
_DATA = "A dataset's name, a folder or a file."
_NOT_FILES = {"out", "rep", "metric", "protocol", "label_pattern", "exclude", "features", "ignore"}
_NOT_FILES |= {"person", "remove"}
SOURCES = ("data", "embeddings", "scores")


def option(metavar: str | None, text: str, default: Any = None, **more: Any) -> Any:
    """A field with its help. A switch has no ``metavar``.

    ``flag`` is its flag where that is not its name, ``many`` makes it repeatable, ``least`` and
    ``most`` bound a number, and ``python`` says what more it takes as a keyword.
    """
    return field(default=default, metadata={"metavar": metavar, "help": text, **more})


def flag_of(one: Field[Any]) -> str:
    return str(one.metadata.get("flag", "--" + one.name.replace("_", "-")))


def number_type(one: Field[Any]) -> Any:
    return next((kind for kind in (int, float) if kind in (one.type, *get_args(one.type))), None)


def _number(one: Field[Any], value: Any) -> Any:
    kind, is_number = number_type(one), isinstance(value, Real)
    least, most = one.metadata.get("least", -math.inf), one.metadata.get("most", math.inf)
    if not (is_number and abs(value) < math.inf) or (kind is int and value % 1):
        wanted = "a whole number" if kind is int else "a finite number"
    elif not least <= value <= most:
        wanted = f"from {least} to {most}" if most < math.inf else f"at least {least}"
    else:
        return kind(value)
    raise InputError(f"{flag_of(one)} must be {wanted}, not {value!r}.")


@dataclass(frozen=True, kw_only=True)
class DataInputs:
    # Those that Python takes by position, and those that are arguments on the command line.
    positional: ClassVar[tuple[str, ...]] = ("data",)
    arguments: ClassVar[tuple[str, ...]] = ()
    reads: ClassVar[tuple[str, ...]] = tuple(
        f.name for f in fields(ReadOptions) if f.name != "person"
    )

    labelling: ClassVar[Literal["here", "some"]] = "here"

    data: Any = option("NAME|PATH", _DATA, python=_IN_MEMORY)
    reading: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Python's keywords in the form that the command line gives."""
        for one in fields(self):
            value = getattr(self, one.name)
            if one.default == ():
                value = [_number(one, v) if number_type(one) else v for v in as_list(value)]
            elif number_type(one) and value is not one.default:
                value = _number(one, value)
            elif one.name in ("out", "run") and isinstance(value, str | Path):
                value = Path(value).expanduser()
            object.__setattr__(self, one.name, value)

    def given(self) -> dict[str, Any]:
        """Those that differ from their defaults, the reading options among them."""
        defaults = {f.name: f.default for f in (*fields(self), *fields(ReadOptions))}
        own = {name: value for name, value in vars(self).items() if name != "reading"}
        return {k: v for k, v in (own | self.reading).items() if _differs(v, defaults.get(k))}

    def flag(self, name: str) -> str:
        known = (flag_of(one) for one in fields(self) if one.name == name)
        return next(known, "--" + name.replace("_", "-"))

    def refuse(self, names: Sequence[str], reason: str) -> None:
        """So that no flag is ignored in silence."""
        for name in self.given():
            if name in names:
                raise InputError(f"{reason}, so {self.flag(name)} cannot apply: leave it out.")

    def typed(self, names: Collection[str]) -> str:
        """The flags that give these inputs again. What was given as arrays stands as FILE."""
        words = []
        for name, given in ((k, v) for k, v in self.given().items() if k in names):
            flag = self.flag(name)
            if isinstance(given, bool):
                words.append(flag if given or "--no-" in flag else flag.replace("--", "--no-"))
                continue
            if name in ("image_size", "resize", "crop") and not isinstance(given, str):
                given = ",".join(map(str, given))
            if name in SOURCES and not isinstance(given, str | Path | Mapping | list):
                given = [None]
            each = given.items() if isinstance(given, Mapping) else product([""], as_list(given))
            for key, one in each:
                text = one if isinstance(one, str | Path | Real) else "FILE"
                words.append(f"{flag} {shell_word(f'{key}=' * bool(key) + str(text))}")
        return " ".join(words)

    def paths(self) -> list[Path]:
        """Every file or folder that is named, and so must not be written over."""
        from bench.data.formats import paths_meant

        named = [value for name, value in self.given().items() if name not in _NOT_FILES]
        texts = (one for text in _texts(named) for one in {text, text.partition("=")[2]} if one)
        return [path for text in texts for path in paths_meant(text)]


def _differs(value: Any, default: Any) -> bool:
    if isinstance(value, list | tuple | Mapping):
        return len(value) > 0
    return value is not None and not (isinstance(value, int | float | str) and value == default)


def _texts(given: Any) -> Iterator[str]:
    if isinstance(given, str | Path):
        yield str(given)
    elif isinstance(given, list | tuple | Mapping) and len(given) <= 1000:  # or they are samples
        for one in given.values() if isinstance(given, Mapping) else given:
            yield from _texts(one)


def as_list(given: Any) -> list[Any]:
    """An argument that takes none, one or several."""
    is_table = hasattr(given, "columns")
    if is_table or isinstance(given, str | Path) or not isinstance(given, Iterable):
        return [] if given is None else [given]
    return [*given]


def read_options(reading: dict[str, Any]) -> ReadOptions:
    known = [field.name for field in fields(ReadOptions)]
    for name in reading:
        if name not in known:
            raise InputError(f"Unknown argument '{name}'. {nearest(name, known)}")
    return ReadOptions(**reading)


def _out(metavar: str, what: str, default: str) -> Any:
    return option(metavar, f"For {what}. The command's default: reports/{default}.")


def _plugins() -> Any:
    return option("FILE", "A Python file that adds methods.", (), many=True, flag="--plugin")


def _jobs() -> Any:
    return option("N", "Cores to use. Default: all.", least=1)


def _allow_pickle() -> Any:
    return option(None, "Trust a saved pipeline that holds a pickle.", False)


def _thumbnails() -> Any:
    return option(None, "Write no picture of a face.", True, flag="--no-thumbnails")


@dataclass(frozen=True, kw_only=True)
class InspectInputs(DataInputs):
    arguments = ("data",)

    out: Path | None = option("FILE|DIR", "Where the contact sheet goes.")


@dataclass(frozen=True, kw_only=True)
class PrepareInputs(DataInputs):
    positional, arguments = ("photos", "out"), ("photos",)
    reads = (
        "labels",
        "label_pattern",
        "exclude",
        "group",
        "ignore",
        "header",
        "encoding",
        "column",
    )

    data: None = None
    photos: str | Path = option("PHOTOS", "A folder or archive, or a table of photos.", MISSING)
    out: Path = option("DIR", "Where the crops and manifest.csv go.", MISSING)
    detector: Any = option(
        "SPEC",
        "cascade; yunet or dlib, which add landmarks; or a plug-in's.",
        "cascade",
        python="Or a function from an RGB array to a list of faces.",
    )
    pick: str = option("RULE", "Of several faces: largest, central, surest or all.", "largest")
    size: int = option("PIXELS", "The side of each crop.", 150, least=16, most=1024)
    margin: float | None = option(
        "SHARE", "Of the face, kept on each side. Default: 0.25; 0.6 for yunet.", least=0, most=2
    )
    plugins: Sequence[str | Path] = _plugins()
    jobs: int | None = _jobs()

    def __post_init__(self) -> None:
        super().__post_init__()
        read_options(self.reading)
        self.refuse([*{*self.reading} - {*self.reads}], "prepare only crops the photos")


@dataclass(frozen=True, kw_only=True)
class Inputs(DataInputs):
    """What ``run``, ``calibrate``, ``audit`` and ``search`` all take."""

    embeddings: Any = option(
        "[NAME=]FILE",
        "One model's vectors for the faces; each NAME is a representation.",
        many=True,
        python="Or a dict from names to files, `(vectors, labels)` or arrays.",
    )
    run: Path | None = option("DIR", "Take this run's winner and, if none is given, its data.")
    rep: Any = option("SPEC", "The representation. Default: raw.", python=_OWN_STEP)
    metric: Any = option(
        "SPEC", "Default: l2; for vectors, cosine if it suits the labels better.", python=_OWN_STEP
    )
    seed: int = option("N", "For splits and for random methods.", 0, least=0, most=2**31 - 1)
    plugins: Sequence[str | Path] = _plugins()
    jobs: int | None = _jobs()
    cache: bool = option(None, "Neither read nor write the cache.", True, flag="--no-cache")

    def __post_init__(self) -> None:
        super().__post_init__()
        named = self.given()
        sources = [f"--{name}" for name in ("run", "pipeline") if name in named]
        sources += ["--rep and --metric"] * ("rep" in named or "metric" in named)
        if len(sources) > 1:
            raise InputError(f"Give either {sources[0]}, or {sources[1]}, not both.")

    @property
    def names_data(self) -> bool:
        """An empty list does, so that no other faces stand in for files that were not found."""
        return any(getattr(self, name, None) is not None for name in SOURCES)


@dataclass(frozen=True, kw_only=True)
class ScoredInputs(Inputs):
    """Those of the commands that can start from listed pairs, or from another system's scores."""

    pairs: Any = option(
        "[NAME=]FILE|FOLDER",
        "A list of pairs to verify, such as LFW's pairs.txt. With --scores, their key.",
        many=True,
        python="Or a dict from names to lists.",
    )
    skip_missing: bool = option(None, "Leave out, and count, pairs with no face or score.", False)
    scores: Any = option("[NAME=]FILE", "Another system's scores, in place of faces.", many=True)
    impostors: Any = option("FILE", "The impostors for a file of genuine --scores.", many=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        named = self.given()
        if "impostors" in named and "scores" not in named:
            raise InputError("--impostors goes with --scores, which names the genuine scores.")
        if self.skip_missing and self.pairs is None:
            raise InputError("--skip-missing goes with --pairs.")
        if "scores" in named:
            read_options(self.reading)
            reading = [name for name in self.reading if name not in (*LIST_FLAGS, "label_pattern")]
            self.refuse([*_OF_FACES, *reading], "--scores are already computed")


_OF_FACES = (
    *("suite", "data", "embeddings", "run", "rep", "metric", "protocol", "task"),
    *("seed", "repeats", "ranks", "plugins", "scheduler", "memory_mb", "cell_timeout"),
)


@dataclass(frozen=True, kw_only=True)
class RunInputs(ScoredInputs):
    positional = ("suite",)

    data: Any = option(
        "NAME|PATH",
        f"{_DATA} Default: the suite's, or orl.",
        many=True,
        python=f"{_IN_MEMORY} A dict names several.",
    )
    suite: str | Path | None = option("NAME|FILE", "A suite to run. Default, for images: faces.")
    rep: Any = option("[NAME=]SPEC", "A representation. Default: raw.", many=True, python=_OWN_STEP)
    metric: Any = option(
        "[NAME=]SPEC",
        "A metric. Default: l2; for vectors, cosine too.",
        many=True,
        python=_OWN_STEP,
    )
    protocol: Any = option("SPEC", "How faces are split. Default: as suits the data.", many=True)
    task: Any = option("NAME", "retrieval, verification or open_set, in any protocol.", many=True)
    repeats: int | None = option(
        "N", "Seeds over which to repeat random methods.", least=1, most=1000
    )
    ranks: Sequence[int] = option("K", "Also report rank-K.", (), many=True, flag="--rank", least=1)
    margin: float | None = option(
        "LOSS", "What a cheaper winner may lose. Default: a tenth of the best's error."
    )
    threshold: float | None = option("T", "Where errors are counted.")
    out: Path | None = _out("DIR", "the results", "SUITE-DATA")
    overwrite: bool = option(None, "Replace an earlier run, without keeping it.", False)
    thumbnails: bool = _thumbnails()
    scheduler: str | None = option("ADDRESS", "Compute on this Dask scheduler.")
    memory_mb: int = option(
        "MB", "Working memory for ranking, per process.", 256, flag="--memory", least=16
    )
    cell_timeout: float | None = option(
        "SECONDS", "Fail a pipeline if a split takes longer.", least=0.001, most=10**6
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.margin is not None and not 0 <= self.margin < 1:
            raise InputError("--margin is a difference in score from 0 to below 1, such as 0.02.")
        if self.run is not None:
            self.refuse(["suite"], "--run names the pipeline")

    def deciding(self) -> dict[str, Any]:
        """Those given that the stored results depend on."""
        idle = ("out", "overwrite", "jobs", "cache", "scheduler", "memory_mb", "cell_timeout")
        return {name: value for name, value in self.given().items() if name not in idle}


@dataclass(frozen=True, kw_only=True)
class CalibrateInputs(ScoredInputs):
    fmr: float | None = option("RATE", "Of impostor pairs that may match: 0.001, unless --fpir.")
    confidence: float = option("SHARE", "How sure to be that the target is kept.", 0.95)
    gallery_size: int | None = option("N", "How many people will be enrolled.")
    photos_enrolled: int = option("N", "How many photos of each of them.", 1)
    fpir: float | None = option("RATE", "The share of strangers who may match one of those.")
    discard: float | None = option(
        "SHARE", "Turn away this share of faces as too poor to judge.", least=0.01, most=0.5
    )
    out: Path | None = _out("DIR", "the page and the pipeline", "calibration")


@dataclass(frozen=True, kw_only=True)
class CheckInputs(ScoredInputs):
    positional, arguments = ("calibration", "data"), ("calibration",)

    calibration: str | Path = option("DIR", "The folder that `calibrate` wrote.", MISSING)
    run: None = None
    rep: None = None
    metric: None = None
    fnmr: float | None = option(
        "RATE", "The misses to let pass. Default: 0.05 more than were calibrated.", least=0, most=1
    )
    allow_pickle: bool = _allow_pickle()


@dataclass(frozen=True, kw_only=True)
class AuditInputs(Inputs):
    arguments = ("data",)

    out: Path | None = _out("DIR", "the lists and the page", "audit")
    thumbnails: bool = _thumbnails()


@dataclass(frozen=True, kw_only=True)
class FitInputs(Inputs):
    pipeline: Any = option(
        "DIR|FILE", "What `calibrate` saved, with its threshold.", python="Or a `Pipeline`."
    )
    threshold: float | None = option("T", "The largest distance that is a match.")
    allow_pickle: bool = _allow_pickle()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pipeline is not None:
            self.refuse(["seed"], "A saved pipeline is already fitted")
        elif not self.has_gallery:
            self.refuse(["allow_pickle"], "No --pipeline is loaded")

    @property
    def has_gallery(self) -> bool:
        return isinstance(self, EnrolInputs) or "gallery" in self.given()


@dataclass(frozen=True, kw_only=True)
class EnrolInputs(FitInputs):
    arguments, reads = ("data",), (*FitInputs.reads, "person")

    out: Path = option("GALLERY", "The gallery's folder. One that exists is added to.", MISSING)
    remove: Sequence[str] = option("NAME", "A person to take out of it.", (), many=True)
    thumbnails: bool = _thumbnails()


@dataclass(frozen=True, kw_only=True)
class SearchInputs(FitInputs):
    positional = ("photo", "data")
    arguments = ("photo",)

    photo: Any = option("PHOTO", "A photo, a folder, or .npy embeddings.", MISSING, many=True)
    gallery: Any = option("DIR", "What `enrol` wrote.", python="Or what `bench.enrol` returned.")
    top: int | None = option("N", "Nearest faces to show. Default: 10, or 3 for many.", least=1)
    out: Path | None = _out("FILE", "a .csv or .json table, or a picture", "matches.csv")
    thumbnails: bool = _thumbnails()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gallery is not None:
            enrolling = (*SOURCES, "run", "rep", "metric", "pipeline", "seed")
            read_options(self.reading)
            reading = {*self.reading} - {"aligned"}
            self.refuse([*enrolling, *reading], "--gallery holds its faces and its pipeline")


@dataclass(frozen=True, kw_only=True)
class ClusterInputs(FitInputs):
    arguments, labelling = ("data",), "some"

    data: Any = option(
        "NAME|PATH", "Photos or embeddings.", python="Or an array, or `(samples, labels)`."
    )
    rep: Any = option("[NAME=]SPEC", "A model. Default, for photos: sface.", many=True)
    metric: Any = option("SPEC", "Default: cosine.", python=_OWN_STEP)
    threshold: float | None = option("T", "The average distance up to which groups merge.", least=0)
    answers: Any = option(
        "FILE", "questions.csv, with 1 or 0 under 'same'.", (), many=True, python="Or that table."
    )
    keep_poor: bool = option(None, "Group even the faces that are too poor to judge.", False)
    out: Path | None = _out("DIR", "the groups and the questions", "library")
    thumbnails: bool = _thumbnails()
