"""What a list of pairs, or a set of scores, is called: as the user named it, or after its files."""

import re
from collections.abc import Iterable
from pathlib import PureWindowsPath

from bench.results.manifest import Manifest

_LIST_FILE = re.compile(r"""pairs\((?:.*?\bfile=(['"])(.*?)\1)?|pairs$""")
_ACRONYM = re.compile(r"(c[ap]|xq|sl)?lfw|cfp|f[fp]|ijb[abc]?|[abc]|ytf|rfw", re.IGNORECASE)
# These say what kind of file it is, and not which benchmark.
_PLAIN = re.compile(r"(pair|list|trial|key|split|score|label|template)s?|genuine", re.IGNORECASE)
_EXTENSION = re.compile(r"(\.tar)?\.[A-Za-z][A-Za-z\d]{1,6}$")
_SHORT, _NEAR_FOLDERS = 2, 3


def list_file(protocol: str) -> str:
    """The file in the spec of a list of pairs; empty for any other protocol."""
    found = _LIST_FILE.match(protocol)
    return (found[2] or "pairs.txt") if found else ""


def data_name(manifest: Manifest) -> str:
    return _EXTENSION.sub("", manifest.data.name)


def benchmark_names(manifest: Manifest) -> dict[str, str]:
    """By spec, for the protocols that are lists of pairs or scores. No two are alike."""
    data, specs = data_name(manifest), [one.spec for one in manifest.protocols]
    given = {one.spec: one.name for one in manifest.protocols if one.name}
    if specs == ["scores"]:
        files = manifest.inputs.get("scores") or {}
        systems = [name for name, file in files.items() if name != _path(file).stem]
        return given or {"scores": _called([*files.values()], data, systems)}
    files = {spec: file for spec in specs if (file := list_file(spec))}
    short = {spec: _called([file], data) for spec, file in files.items()}
    longer = {spec: "/".join(_path(file).parts[-2:]) for spec, file in files.items()}
    choices = (names | given for names in (short, longer, files))
    distinct = (names for names in choices if len({*names.values()}) == len(names))
    return next(distinct, {spec: spec for spec in files} | given)


def _path(file: str) -> PureWindowsPath:
    """It takes both kinds of slash, and a run may come from either system."""
    return PureWindowsPath(file.removesuffix(".gz"))


def _words(*texts: str) -> list[str]:
    words = re.findall(r"[^\W_]+", " ".join(texts))
    return [w.upper() if _ACRONYM.fullmatch(w) else w for w in words if not _PLAIN.fullmatch(w)]


def _called(files: list[str], data: str, systems: Iterable[str] = ()) -> str:
    """The words that the files' names share. If those say little, their folder or data helps."""
    paths, others = [*map(_path, files)], _words(*systems)
    stems = [_words(path.stem) for path in paths] or [[]]
    words = [w for w in stems[0] if w not in others and all(w in stem for stem in stems)]
    if len("".join(words)) <= _SHORT:
        folders = paths[0].parts[-2::-1][:_NEAR_FOLDERS] if paths else ()
        known = (w for w in _words(*folders, data) if len(w) > _SHORT and _ACRONYM.fullmatch(w))
        words[:0] = [*known][:1]
    return "-".join(words) or data
