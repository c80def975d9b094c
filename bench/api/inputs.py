"""What a user can name, declared once: the flags and the Python keywords both come from here."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar

from bench.data.options import ReadOptions
from bench.errors import InputError, nearest

MAX_SEED = 2**31 - 1
_MANY = list[str]
_WHAT, _OUT, _HOW = "What to take", "What to write", "Computing"
_IN_MEMORY = "Or the result of `load`, or `(samples, labels)`."
_OWN_STEP = "Or a scikit-learn transformer, or a function."


def option(
    metavar: str | None, text: str, default: Any = None, typed: Any = str, **shown: str
) -> Any:
    """A field with its help. A switch has no ``metavar``; ``typed`` is what its flag parses.

    ``flag`` is its flag where that is not its name, ``panel`` its part of ``--help``, and
    ``python`` what more it takes as a keyword.
    """
    about = {"metavar": metavar, "help": text, "typed": typed if metavar else bool}
    return field(default=default, metadata=about | shown)


@dataclass(frozen=True, kw_only=True)
class DataInputs:
    # Those that Python takes by position, and those that are arguments on the command line.
    positional: ClassVar[tuple[str, ...]] = ("data",)
    arguments: ClassVar[tuple[str, ...]] = ()
    reads: ClassVar[tuple[str, ...]] = tuple(f.name for f in fields(ReadOptions))

    data: Any = option(
        "NAME|PATH", "A dataset's name, a folder or a file.", panel=_WHAT, python=_IN_MEMORY
    )
    reading: dict[str, Any] = field(default_factory=dict)

    def given(self) -> dict[str, Any]:
        """Those that differ from their defaults, the reading options among them."""
        defaults = {f.name: f.default for f in (*fields(self), *fields(ReadOptions))}
        own = {name: value for name, value in vars(self).items() if name != "reading"}
        return {k: v for k, v in (own | self.reading).items() if _differs(v, defaults.get(k))}

    def flag(self, name: str) -> str:
        stated = (f.metadata.get("flag") for f in fields(self) if f.name == name)
        return next(stated, None) or "--" + name.replace("_", "-")

    def refuse(self, names: Sequence[str], reason: str) -> None:
        """So that no flag is ignored in silence."""
        for name in self.given():
            if name in names:
                raise InputError(f"{reason}, so {self.flag(name)} cannot apply: leave it out.")

    def paths(self) -> list[Path]:
        """Every file or folder that is named, and so must not be written over."""
        from bench.data.formats import paths_meant

        named = [value for name, value in self.given().items() if name not in _NOT_FILES]
        texts = (one for text in _texts(named) for one in {text, text.partition("=")[2]} if one)
        return [path for text in texts for path in paths_meant(text)]


_NOT_FILES = ("out", "rep", "metric", "protocol", "label_pattern", "exclude", "features", "ignore")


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
    if isinstance(given, str | Path) or not isinstance(given, Iterable):
        return [] if given is None else [given]
    return [*given]


def read_options(reading: dict[str, Any]) -> ReadOptions:
    known = [field.name for field in fields(ReadOptions)]
    for name in reading:
        if name not in known:
            raise InputError(f"Unknown argument '{name}'. {nearest(name, known)}")
    return ReadOptions(**reading)


@dataclass(frozen=True, kw_only=True)
class InspectInputs(DataInputs):
    arguments = ("data",)

    out: str | Path | None = option("FILE|DIR", "Where the contact sheet goes.", panel=_OUT)


def _out(metavar: str, what: str, default: str) -> Any:
    return option(metavar, f"For {what}. The command's default: reports/{default}.", panel=_OUT)


def _plugins() -> Any:
    text = "A Python file that adds methods. Repeatable."
    return option("FILE", text, (), _MANY, flag="--plugin")


def _jobs() -> Any:
    return option("N", "Cores to use. Default: all.", typed=int, panel=_HOW)


@dataclass(frozen=True, kw_only=True)
class PrepareInputs(DataInputs):
    positional, arguments = ("photos", "out"), ("photos",)
    reads = ("labels", "label_pattern", "exclude", "group", "ignore", "header", "encoding")

    data: None = None
    photos: str | Path = option("PHOTOS", "A folder or archive, or a table of photos.", MISSING)
    out: str | Path = option("DIR", "Where the crops and manifest.csv go.", MISSING, panel=_OUT)
    detector: Any = option(
        "SPEC",
        "cascade, dlib (adds landmarks), or a plug-in's.",
        "cascade",
        python="Or a function from an RGB array to a list of faces.",
    )
    pick: str = option("RULE", "Of several faces: largest, central or surest.", "largest")
    size: int = option("PIXELS", "The side of each crop.", 150, int)
    margin: float = option("SHARE", "Kept on each side of the face, as a share of it.", 0.25, float)
    plugins: Sequence[str | Path] = _plugins()
    jobs: int | None = _jobs()

    def __post_init__(self) -> None:
        read_options(self.reading)
        self.refuse([*{*self.reading} - {*self.reads}], "prepare only crops the photos")
        if self.size not in range(16, 1025):
            raise InputError("--size takes a number of pixels from 16 to 1024.")
        if not 0 <= self.margin <= 2:
            raise InputError("--margin takes a share of the face from 0 to 2.")


@dataclass(frozen=True, kw_only=True)
class Inputs(DataInputs):
    """What ``run``, ``calibrate``, ``audit`` and ``search`` all take."""

    embeddings: Any = option(
        "[NAME=]FILE",
        "One model's vectors for the faces. Repeatable; each NAME is a representation.",
        typed=_MANY,
        panel=_WHAT,
        python="Or a dict from names to files, `(vectors, labels)` or arrays.",
    )
    run: str | Path | None = option(
        "DIR", "Take this run's winner and, if none is given, its data.", panel=_WHAT
    )
    rep: Any = option("SPEC", "The representation. Default: raw.", python=_OWN_STEP)
    metric: Any = option(
        "SPEC",
        "Default: l2 for images; for vectors, cosine or l2, whichever suits the labels better.",
        python=_OWN_STEP,
    )
    seed: int = option("N", "For splits and for methods with randomness.", 0, int)
    plugins: Sequence[str | Path] = _plugins()
    jobs: int | None = _jobs()
    cache: bool = option(
        None, "Neither read nor write the cache.", True, flag="--no-cache", panel=_HOW
    )

    def __post_init__(self) -> None:
        if not 0 <= self.seed <= MAX_SEED:
            raise InputError(f"--seed must be from 0 to {MAX_SEED}.")
        named = self.given()
        sources = [f"--{name}" for name in ("run", "pipeline") if name in named]
        sources += ["--rep and --metric"] * ("rep" in named or "metric" in named)
        if len(sources) > 1:
            raise InputError(f"Give either {sources[0]}, or {sources[1]}, not both.")
        if not math.isfinite(named.get("threshold", 0)):
            raise InputError("--threshold must be a finite number.")


@dataclass(frozen=True, kw_only=True)
class ScoredInputs(Inputs):
    """Those of the commands that can start from listed pairs, or from another system's scores."""

    pairs: str | Path | None = option(
        "FILE", "A list of pairs to verify, such as LFW's pairs.txt.", panel=_WHAT
    )
    skip_missing: bool = option(
        None, "Leave out, and count, the listed pairs that name a missing face.", False, panel=_WHAT
    )
    scores: Any = option(
        "[NAME=]FILE", "Another system's scores, in place of faces.", typed=_MANY, panel=_WHAT
    )
    impostors: Any = option(
        "FILE", "The impostors for a --scores file of genuine scores.", typed=_MANY, panel=_WHAT
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        named = self.given()
        if "impostors" in named and "scores" not in named:
            raise InputError("--impostors goes with --scores, which names the genuine scores.")
        if self.skip_missing and self.pairs is None:
            raise InputError("--skip-missing goes with --pairs.")
        if "scores" in named:
            read_options(self.reading)
            reading = [name for name in self.reading if name not in ("group", "encoding")]
            self.refuse([*_OF_FACES, *reading], "--scores are already computed")


_OF_FACES = (
    *("suite", "data", "embeddings", "run", "pairs", "rep", "metric", "protocol", "task"),
    *("repeats", "ranks", "plugins", "scheduler", "cell_timeout"),
)


def _thumbnails() -> Any:
    text = "Keep every picture of a face out of what is written."
    return option(None, text, True, flag="--no-thumbnails", panel=_OUT)


@dataclass(frozen=True, kw_only=True)
class RunInputs(ScoredInputs):
    positional = ("suite",)

    data: Any = option(
        "NAME|PATH",
        "A dataset's name, a folder or a file. Repeatable. Default: the suite's, or orl.",
        typed=_MANY,
        panel=_WHAT,
        python=f"{_IN_MEMORY} A dict names several.",
    )
    suite: str | Path | None = option(
        "NAME|FILE", "A built-in suite or a TOML file. Default, for images: faces."
    )
    rep: Any = option(
        "[NAME=]SPEC", "A representation. Repeatable. Default: raw.", typed=_MANY, python=_OWN_STEP
    )
    metric: Any = option(
        "[NAME=]SPEC",
        "A metric. Repeatable. Default: l2 for images, cosine and l2 for vectors.",
        typed=_MANY,
        python=_OWN_STEP,
    )
    protocol: str | Sequence[str] | None = option(
        "SPEC", "How faces are split. Repeatable. Default: as the data calls for.", typed=_MANY
    )
    task: str | Sequence[str] | None = option(
        "NAME", "retrieval, verification or open_set, under any protocol. Repeatable.", typed=_MANY
    )
    repeats: int | None = option("N", "Seeds over which to repeat random methods.", typed=int)
    ranks: Sequence[int] = option(
        "K", "Also report rank-K. Repeatable.", (), list[int], flag="--rank"
    )
    margin: float | None = option(
        "LOSS",
        "Prefer a cheaper pipeline that loses at most this. Default: a tenth of the best's error.",
        typed=float,
    )
    threshold: float | None = option("T", "Where groups are compared.", typed=float)
    out: str | Path | None = _out("DIR", "the results", "SUITE-DATA")
    overwrite: bool = option(
        None, "Replace an earlier run there, instead of moving it to earlier/.", False, panel=_OUT
    )
    thumbnails: bool = _thumbnails()
    scheduler: str | None = option("ADDRESS", "Compute on this Dask scheduler.", panel=_HOW)
    memory_mb: int = option(
        "MB", "Working memory for ranking, per process.", 256, int, flag="--memory", panel=_HOW
    )
    cell_timeout: float | None = option(
        "SECONDS", "Fail a pipeline if one of its splits takes longer.", typed=float, panel=_HOW
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(k < 1 for k in self.ranks):
            raise InputError("--rank must be at least 1.")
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
    fmr: float | None = option(
        "RATE", "The share of impostor pairs that may match: 0.001, unless --fpir.", typed=float
    )
    confidence: float = option("SHARE", "How sure to be that the target is kept.", 0.95, float)
    gallery_size: int | None = option("N", "How many people will be enrolled.", typed=int)
    photos_enrolled: int = option("N", "How many photos of each of them.", 1, int)
    fpir: float | None = option(
        "RATE", "The share of strangers who may match one of those.", typed=float
    )
    out: str | Path | None = _out("DIR", "the page and the pipeline", "calibration")


@dataclass(frozen=True, kw_only=True)
class AuditInputs(Inputs):
    arguments = ("data",)

    out: str | Path | None = _out("DIR", "the lists and the page", "audit")
    thumbnails: bool = _thumbnails()


@dataclass(frozen=True, kw_only=True)
class FitInputs(Inputs):
    pipeline: Any = option(
        "DIR|FILE",
        "Use what `calibrate` saved, with its threshold: nothing is fitted again.",
        python="Or a calibration's `pipeline`.",
    )
    threshold: float | None = option("T", "The largest distance that is a match.", typed=float)
    allow_pickle: bool = option(None, "Trust a saved pipeline that holds a pickle.", False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pipeline is None:
            self.refuse(["allow_pickle"], "No --pipeline is loaded")
        else:
            self.refuse(["seed"], "A saved pipeline is already fitted")


@dataclass(frozen=True, kw_only=True)
class SearchInputs(FitInputs):
    positional = ("photo", "data")
    arguments = ("photo",)

    photo: Any = option(
        "PHOTO", "A face framed like the data's, or its embedding as .npy.", MISSING
    )
    top: int = option("N", "How many faces to show.", 10, int)
    out: str | Path | None = _out("FILE", "the picture", "search.png")
