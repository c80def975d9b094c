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
    """One trial of one cell."""

    representation: Spec
    metric: Spec
    code: dict[str, str]  # by step name, a hash of the step's code, libraries and files
    task: Task[Any]
    split: Split
    seed: int  # for the method's randomness
    run_seed: int  # for validation folds and misalignment, which all cells must share
    validate: bool = False  # score it on validation faces, even if it has nothing to tune
    pictures: bool = False  # keep what it learned as images
    block: tuple[int, int] = (0, 1)  # rank only this part of the queries: (which, of how many)
    threshold: float | None = None  # the one that groups share, if the user fixed it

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
