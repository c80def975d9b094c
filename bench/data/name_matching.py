"""Which faces a list means, when it writes their names with other folders or extensions."""

from collections import Counter, defaultdict

import numpy as np

from bench.arrays import Array
from bench.data.faces import Faces
from bench.data.labels import folded
from bench.data.vocabulary import bare_path
from bench.errors import InputError
from bench.messages import listed, quoted


def rows_named(faces: Faces, wanted: Array) -> Array:
    """Each name's row, or -1."""
    assert faces.names is not None
    return found_among(told_apart(faces.names, faces.labels), wanted.tolist())


def templates_named(templates: Array, wanted: Array) -> Array:
    """The position of each wanted template, or -1."""
    names = templates.tolist()
    exact = {name: position for position, name in enumerate(names) if name}
    alike = {folded(name): position for name, position in exact.items()}
    found = np.array([exact.get(name, alike.get(folded(name), -1)) for name in wanted.tolist()])
    if (found >= 0).any() and len(exact) < len(names) - names.count(""):
        raise InputError("Templates of different people share a name: give each its own.")
    return found


def found_among(names: list[str], wanted: list[str], strict: bool = True) -> Array:
    """The position of each wanted name, or -1. Unless ``strict``, the first of several will do."""
    found = _likest(wanted, names)
    for name, rows in zip(wanted, found, strict=True):
        if len(rows) > 1 and strict:
            raise InputError(
                f"{quoted(name)} could be any of {listed(names[row] for row in rows)}: "
                "write it with its folder."
            )
    return np.array([rows[0] if rows else -1 for rows in found], np.int32)


def paired(ours: list[str], theirs: list[str]) -> Array:
    """For each of our names, the row of theirs such that each is the other's best match; or -1."""
    if ours == theirs:
        return np.arange(len(ours))
    back = _likest(theirs, ours)
    found = zip(ours, _likest(ours, theirs), strict=True)
    return np.array(
        [r[0] if len(r) == 1 and {ours[n] for n in back[r[0]]} == {own} else -1 for own, r in found]
    )


def told_apart(names: Array, people: Array) -> list[str]:
    """A bare file name is told from its namesakes by its person, who stands for the folder."""
    times = Counter(names.tolist())
    return [
        f"{person}/{name}" if times[name] > 1 and "/" not in name else name
        for name, person in zip(names.tolist(), people.tolist(), strict=True)
    ]


def _endings(name: str) -> list[str]:
    """a/b/c.jpg gives a/b/c, b/c and c: two lists may start from different folders."""
    parts = bare_path(folded(name)).split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _likest(wanted: list[str], names: list[str]) -> list[list[int]]:
    """For each wanted name, the rows whose paths end most like it."""
    paths, ending_in = list(map(_endings, names)), defaultdict(list)
    whole = defaultdict(list)
    for row, endings in enumerate(paths):
        whole[endings[0]].append(row)
        for ending in endings:
            ending_in[ending].append(row)

    owns = list(map(_endings, wanted))
    shares = [next((ending for ending in own if ending in ending_in), "") for own in owns]
    deepest = defaultdict[int, int](int)
    for own, shared in zip(owns, shares, strict=True):
        deepest[len(own)] = max(deepest[len(own)], shared.count("/"))

    def find(name: str, own: list[str], shared: str) -> list[int]:
        rows = whole.get(shared) or ending_in.get(shared, [])
        if shared != own[0] and shared not in whole:
            # Their folders differ from here up. Where other names agree further, it is another's.
            if len(rows) != 1 or shared.count("/") < deepest[len(own)]:
                return []
            # Another folder is another photo, unless the file is named after its folder.
            folders = (path[-2].partition("/")[0] for path in (own, paths[rows[0]]))
            if shared == own[-1] and (shared.isdecimal() or not shared.startswith(tuple(folders))):
                return []
        return [row for row in rows if names[row].endswith(name)] or rows

    return list(map(find, wanted, owns, shares))
