"""Suite files and files of published figures: what they may hold, and reading them."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from bench.errors import InputError, nearest

MAX_FILE_BYTES = 2**20
MAX_REPEATS = 1000

Model = TypeVar("Model", bound=BaseModel)
# A lone spec stands for a list of one.
Specs = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        lowered: dict[str, Any] = {}
        for key, value in table.items():
            if key.lower() not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {nearest(key, cls.model_fields)}")
            if key.lower() in lowered:
                raise ValueError(f"'{key}' is given twice.")
            lowered[key.lower()] = value
        return lowered


class SuiteExperiment(_Table):
    """Every representation crossed with every metric. What it leaves out comes from the suite."""

    title: str = ""
    description: str = ""
    representations: Specs = []
    metrics: Specs = []
    protocol: Specs = []
    repeats: Annotated[int, Field(ge=1, le=MAX_REPEATS)] | None = None


class Suite(SuiteExperiment):
    data: str | None = None
    default_protocol: str = ""
    tasks: Specs = []
    select: bool = False
    gathers: bool = False
    published: str | None = None
    experiments: list[SuiteExperiment] = []

    @model_validator(mode="after")
    def _has_cells(self) -> Self:
        for experiment in self.filled_in():
            for key in ("representations", "metrics"):
                if not getattr(experiment, key):
                    where = f" in '{experiment.title}'" if experiment.title else ""
                    raise ValueError(f"no {key} given{where}.")
        return self

    def filled_in(self) -> list[SuiteExperiment]:
        """The experiments, each with the suite's values where it has none of its own."""
        keys = ("representations", "metrics", "protocol", "repeats")
        return [
            one.model_copy(update={key: getattr(one, key) or getattr(self, key) for key in keys})
            for one in self.experiments or [SuiteExperiment()]
        ]

    def overridden(self, **given: Any) -> "Suite":
        """The suite with the given values in place of its own, in every experiment."""
        update = {key: value for key, value in given.items() if value}
        experiments = [experiment.model_copy(update=update) for experiment in self.experiments]
        return self.model_copy(update={**update, "experiments": experiments})


class Figures(_Table):
    """A row of a paper's table. With a sweep in its specs, each value is a peak over the sweep."""

    source: str
    label: str
    representation: str
    metric: str
    protocol: str = "disjoint"
    # By column of results.csv.
    values: dict[str, float]
    tolerance: Annotated[float, Field(ge=0)] | None = None
    remark: str = ""


class Weights(_Table):
    """A paper's weight for each group of features, to set beside a cell's ``group_weights``."""

    source: str
    values: list[float]
    deviations: list[float]


class PublishedFile(_Table):
    # The card of the paper's data. Figures are shown on that data alone; without a card, on any.
    card: str | None = None
    # The length of the paper's pair list. Figures are shown on no list of another length.
    pairs: int | None = None
    figures: list[Figures] = []
    weights: Weights | None = None


def built_in_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def read_suite(source: str | Path) -> tuple[Suite, PublishedFile]:
    """A built-in suite by name, or a TOML file. Paths inside it are relative to the file."""
    built_in = built_in_suites()
    path = built_in.get(str(source).lower(), Path(source))
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"There is no suite file {path}.")
        raise InputError(f"Unknown suite '{source}'. {nearest(str(source), built_in)}")
    suite = _read(path, Suite)
    update = {"title": suite.title or path.stem}
    if suite.data and (path.parent / suite.data).exists():
        update["data"] = str(path.parent / suite.data)
    published = _read(path.parent / suite.published, PublishedFile) if suite.published else None
    return suite.model_copy(update=update), published or PublishedFile()


def _read(path: Path, model: type[Model]) -> Model:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is past the limit of 1 MB for a suite file.")
        return model.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"{p + 1}: " if isinstance(p, int) else f"{p}: " for p in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{path}: {place}{message}") from None
