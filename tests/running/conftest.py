import pytest

from bench.running.code_hashes import CodeHashes
from bench.running.execution import Resources, execute
from bench.running.job import Job
from bench.spec import parse
from bench.tasks.task import task_of


@pytest.fixture
def outcomes():
    """Runs (representation, metric) pairs on a protocol's first split, and gives their results."""

    def run(faces, cells, protocol="disjoint", jobs=1, **resources):
        [step] = parse(protocol, "protocol").steps
        split = step.component.build(step.arguments, 0)(faces)[0]
        work = []
        for rep, metric in cells:
            specs = parse(rep, "representation", faces.embeddings), parse(metric, "metric")
            work.append(Job(*specs, CodeHashes().of(*specs), task_of(split), split, 0, 0))
        return execute(faces, work, Resources(jobs, **resources), lambda *counts: None)

    return run
