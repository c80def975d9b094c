from bench.data.options import ReadOptions
from bench.data.score_files import read_systems
from bench.running.score_files import run_of


def read_scores(path, impostors=None, key=None, **flags):
    files = {"a": path}, [impostors] if impostors else []
    [(_, scores)] = read_systems(*files, ReadOptions(**flags), key)
    return scores


def score_run(files, impostors=(), threshold=None, **flags):
    return run_of(read_systems(files, impostors, ReadOptions(**flags)), threshold)
