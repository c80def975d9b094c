"""The unit of work that is cached and sent to workers, and what comes back."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from bench.arrays import Array, digest
from bench.protocols.split import Split
from bench.results.manifest import Status, Trial
from bench.spec import Spec
from bench.tasks.task import Outcome, Task


@dataclass(frozen=True)
class Job:
    """One trial of one cell.

    Attributes:
        code: By step name, a hash of the step's code, libraries and files.
        seed: For the method's randomness.
        run_seed: For validation folds and misalignment, which all cells must share.
        validate: Score it on validation faces, even if it has nothing to tune.
        pictures: Keep what it learned as images.
        block: Rank only this part of the queries: (which, of how many).
        threshold: The one that groups share, if the user fixed it.
    """

    representation: Spec
    metric: Spec
    code: dict[str, str]
    task: Task[Any]
    split: Split
    seed: int
    run_seed: int
    validate: bool = False
    pictures: bool = False
    block: tuple[int, int] = (0, 1)
    threshold: float | None = None

    def key(self, data_fingerprint: str) -> str:
        specs = map(self.key_of, (self.representation, self.metric))
        options = (self.seed, self.run_seed, self.validate, self.pictures, self.threshold)
        return digest(data_fingerprint, self.split.fingerprint, *specs, options)

    def key_of(self, spec: Spec) -> str:
        """Identifies one of its specs, or a part of one."""
        code = [self.code.get(step.component.name) for step in spec.walk()]
        return digest(self.code[""], str(spec), code, self.seed if spec.is_random else None)


@dataclass(frozen=True)
class JobResult:
    """``mishap``: it failed because its worker died, or because it cannot reach one."""

    status: Status
    reason: str = ""
    trial: Trial | None = None
    outcome: Outcome | None = None
    pictures: dict[str, Array] = field(default_factory=dict)
    mishap: Literal["died", "unsendable"] | None = None


def worst(results: Iterable[JobResult]) -> JobResult:
    """The first that failed, or else the first that was skipped, or else the first."""
    return max(results, key=lambda result: ("ok", "skipped", "failed").index(result.status))
