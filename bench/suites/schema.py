"""What a suite file and a file of published figures may hold."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from bench.errors import nearest

MAX_REPEATS = 1000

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
            experiment.model_copy(
                update={key: getattr(experiment, key) or getattr(self, key) for key in keys}
            )
            for experiment in self.experiments or [SuiteExperiment()]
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
