"""``run.json``: what was run, on which data, and how each cell ended."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from bench.suites.files import Weights

FORMAT_VERSION = 3

Status = Literal["ok", "skipped", "failed"]


class DataRecord(BaseModel):
    name: str
    fingerprint: str
    faces: int
    people: int
    # One sample's shape: (h, w), (h, w, 3) or (d,).
    shape: tuple[int, ...]
    card: str | None = None
    credit: str = ""
    reading: list[str] = []
    # Those of the sentences on reading that tell of a guess.
    guesses: list[str] = []
    skipped_files: int = 0
    warnings: list[str] = []
    # Sentences on identical faces that lie in both training and test.
    leaks: list[str] = []
    # The names of the embeddings that stand beside the samples, or for them.
    embeddings: list[str] = []
    # Photos in which no face was found. They are not among ``faces``.
    failures: int = 0


class SplitRecord(BaseModel):
    fingerprint: str
    train: int = 0
    train_people: int = 0
    queries: int = 0
    query_people: int = 0
    gallery: int = 0
    # The gallery faces that one query meets: never itself.
    searched: int = 0


class ProtocolRecord(BaseModel):
    spec: str
    # One sentence on how these faces were divided.
    description: str
    splits: list[SplitRecord]
    # The NAME of --pairs NAME=FILE.
    name: str = ""


class IndexRecord(BaseModel):
    """A faiss index as it was built and asked."""

    dimension: int
    factory: str
    faiss_metric: str
    parameters: str
    vectors: str
    training_faces: int


class Trial(BaseModel):
    """A cell on one split with one seed. Its arrays are in ``cells.npz``."""

    split: int = 0
    seed: int = 0
    feature_size: int = 0
    # Fitting the representation and applying it, shared by the cells that use it.
    feature_seconds: float = 0.0
    fit_seconds: float = 0.0
    query_seconds: float = 0.0
    # What the searcher holds for each gallery face.
    bytes_per_face: float | None = None
    index: IndexRecord | None = None
    # The values that validation chose for tune(...), by "step.argument".
    tuned: dict[str, Any] = {}
    # The main measure on validation faces, when the cell was tuned or the suite selects.
    validation: float | None = None
    notes: list[str] = []
    # Some step learned from only a sample of the training faces.
    subsampled: bool = False


class Cell(BaseModel):
    """One representation with one metric under one protocol. Cells are known by list position."""

    task: str
    protocol: str
    # What tables and sentences call them: the NAME of NAME=SPEC, or else the spec.
    representation: str
    metric: str
    # The specs behind those names.
    representation_spec: str = ""
    metric_spec: str = ""
    status: Status
    reason: str = ""
    uses_gallery: bool = False
    selected: bool = False
    # The cell that this one approximates by compression or an index, if the run has it.
    exact: int | None = None
    # The ways in which it finds faces, as the failures name them.
    finders: list[str] = []
    trials: list[Trial] = []

    def model_post_init(self, context: Any, /) -> None:
        self.representation_spec = self.representation_spec or self.representation
        self.metric_spec = self.metric_spec or self.metric

    @property
    def pipeline(self) -> str:
        """A system that only gave its scores has no features, and no metric to name."""
        has_features = not self.trials or self.trials[0].feature_size
        return f"{self.representation} × {self.metric}" if has_features else self.representation


class Point(BaseModel):
    cell: int
    # The swept values, by "step.argument"; empty when nothing is swept.
    settings: dict[str, Any] = {}


class Series(BaseModel):
    """Three specs as the suite wrote them, and the cells that their sweeps became."""

    protocol: str
    representation: str
    metric: str
    points: list[Point]


class Experiment(BaseModel):
    title: str = ""
    description: str = ""
    series: list[Series]


class Published(BaseModel):
    """A paper's figure, to set beside the measure of these cells; of several, beside their peak."""

    source: str
    label: str
    # A column of results.csv.
    measure: str
    value: float
    cells: list[int]
    # How far a measurement may lie and count as reproduced; None when it cannot be compared.
    tolerance: float | None = None
    remark: str = ""


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    created: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    command: str
    # The files that were read and their reading options, as typed in the folder under "from".
    inputs: dict[str, Any] = {}
    seed: int = 0
    seconds: float
    title: str
    description: str = ""
    data: DataRecord
    protocols: list[ProtocolRecord]
    cells: list[Cell]
    experiments: list[Experiment]
    # What each step of the cells' specs does, in a sentence.
    methods: dict[str, str] = {}
    # Each model file that they read: what a spec calls it, its place and its SHA-256.
    pinned: list[tuple[str, str, str]] = []
    published: list[Published] = []
    published_weights: Weights | None = None
    # Further rank-k columns that the user asked for.
    ranks: list[int] = []
    versions: dict[str, str]
    hardware: dict[str, str]
    # How cells are set against the best. A run keeps the method that it was first reported with.
    comparison: Literal["holm", "best_set"] = "best_set"
    # The loss against the best that a cheaper pipeline may have; the threshold that groups share.
    margin: float | None = None
    threshold: float | None = None
    # A checksum of each file that was written with this one.
    files: dict[str, str] = {}
    # The same run on further data. Their arrays' names start with "1:", "2:", ...
    more_datasets: list["Manifest"] = []

    def protocol(self, spec: str) -> ProtocolRecord:
        return next(one for one in self.protocols if one.spec == spec)
