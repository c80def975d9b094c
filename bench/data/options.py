"""Every choice that a user can make about how files are read."""

import operator
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from bench.data.limits import IMAGE_PIXELS
from bench.errors import InputError

# What each flag acts on, of those that only some data has a use for.
_ACTS_ON = {
    "faces_in": "files of arrays, such as .mat and .npz",
    "header": "text tables",
    "encoding": "text files",
    "skip_incomplete": "the rows of tables and arrays. To leave out files, use --exclude",
    "pixel_order": "rows of pixels, which may need --image-size HxW",
    "vectors": "rows that look like images",
    "grey": "colour images",
    "aligned": "images",
}
_NAMES = {
    "exclude": "file",
    "ignore": "column or variable",
    "variable": "variable",
    "features": "column of a table",
    "column": "column of a table that has such a role",
}
# What --column can state: of a face or a template, and of a pair.
FACE_ROLES = (
    *("person", "file", "id", "split", "camera", "frame"),
    *("template", "media", "quality", "landmarks", "failure"),
)
PAIR_ROLES = ("pair", "people", "same", "different", "fold", "attack")
SCORE_ROLES = ("score", "similarity", "distance")
# The flags that lists of pairs and of scores have a use for.
LIST_FLAGS = ("column", "ignore", "header", "encoding", "group", "match_case")


def _flag(metavar: str | None, text: str, default: Any = None) -> Any:
    """A field, with what the command line shows of it. A switch has no ``metavar``."""
    return field(default=default, metadata={"metavar": metavar, "help": text})


@dataclass(frozen=True)
class ReadOptions:
    """How to read the data. Each field is a command-line flag too, and takes the flag's text."""

    image_size: tuple[int, int] | None = _flag(
        "HxW", "Size of the images that rows of pixels hold."
    )
    pixel_order: Literal["rows", "columns"] | None = _flag(
        "rows|columns", "How such a row lists its image's pixels."
    )
    vectors: bool = _flag(None, "Take rows as vectors even if they look like square images.", False)
    crop: tuple[int, ...] | None = _flag(
        "HxW|L,T,R,B", "Keep the centre, or the box left,top,right,bottom."
    )
    resize: tuple[int, int] | None = _flag("HxW", "Scale every image to this size, after any crop.")
    grey: bool = _flag(None, "Convert colour to grey.", False)
    labels: str | None = _flag("NAME|FILE", "The variable, column or file that holds the labels.")
    label_pattern: str | None = _flag("REGEX", "Finds the person in each file's path.")
    # Only a gallery may be of one person. Empty, it allows that and leaves the labels as they are.
    person: str | None = _flag("NAME", "Who is in all of the photos.")
    exclude: tuple[str, ...] = _flag("GLOB", "Files to leave out. Repeatable.", ())
    variable: str | None = _flag("NAME", "The .mat or .npz variable that holds the faces.")
    faces_in: Literal["rows", "columns"] | None = _flag(
        "rows|columns", "Whether a matrix has a face per row or per column."
    )
    ignore: tuple[str, ...] = _flag("NAME", "Columns or variables to leave out. Repeatable.", ())
    header: bool | None = _flag(None, "Whether a table has a header row.")
    encoding: str | None = _flag("NAME", "Encoding of text files, if not UTF-8.")
    distractors: str | None = _flag(
        "PATH", "Further faces, of other people, to enlarge the gallery."
    )
    features: tuple[str, ...] = _flag(
        "NAME", "Columns to score: a name, a pattern or a range. Repeatable.", ()
    )
    group: tuple[str, ...] = _flag(
        "COLUMN", "A column or variable that gives each face's or pair's group. Repeatable.", ()
    )
    leave_out: str | None = _flag(
        "FILE", "An audit's decisions.csv, or a table of faces to leave out."
    )
    skip_incomplete: bool = _flag(
        None, "Leave out rows with no features, no image or no label.", False
    )
    aligned: bool = _flag(
        None, "The images are faces cut as the networks want them: find none.", False
    )
    column: tuple[str, ...] = _flag(
        "ROLE=NAME", "A column's role, as in same=3, distance=d or template=2. Repeatable.", ()
    )
    match_case: bool = _flag(None, "Take Ann and ann for two people.", False)

    def __post_init__(self) -> None:
        if not isinstance(self.group, str | int | list | tuple | None):
            raise InputError("With a file, group takes the name of a column or a variable.")
        for name, value in vars(self).items():
            if name in ("exclude", "ignore", "features", "group", "column"):
                value = _texts(value)
            elif value is not None and name in ("image_size", "resize", "crop"):
                value = _sides("--" + name.replace("_", "-"), value)
            elif value is not None and name in ("labels", "distractors", "leave_out"):
                value = str(value)
            object.__setattr__(self, name, value)
        for flag, axis in ("--pixel-order", self.pixel_order), ("--faces-in", self.faces_in):
            if axis not in (None, "rows", "columns"):
                raise InputError(f"{flag} takes 'rows' or 'columns', not {axis!r}.")
        for role, _, named in (text.partition("=") for text in self.column):
            if role not in (roles := (*FACE_ROLES, *PAIR_ROLES, *SCORE_ROLES)) or not named:
                raise InputError(f"--column takes ROLE=NAME or NUMBER. Roles: {', '.join(roles)}.")
        if self.vectors and self.image_size:
            raise InputError("--vectors and --image-size contradict each other: give one.")
        try:
            re.compile(self.label_pattern or "")
        except re.error as error:
            raise InputError(f"--label-pattern is not a regular expression: {error}.") from None
        try:
            "text".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"--encoding {self.encoding} is unknown. Common ones are cp1252 and utf-16."
            ) from None


def idle_flags(given: Mapping[str, Any], heeded: Collection[str]) -> list[str]:
    """A warning for each flag that no reader has heeded. A name may be a typo, so is an error."""
    for name, what in _NAMES.items():
        for text in _texts(given.get(name)):
            if not {f"--{name}", f"--{name} {text}"} & set(heeded):
                raise InputError(f"--{name} {text!r} matches no {what}. Mend or drop it.")
    found = []
    for name, use in _ACTS_ON.items():
        flag, value = name.replace("_", "-"), given.get(name)
        if value not in (None, getattr(AS_FOUND, name)) and f"--{flag}" not in heeded:
            found.append(f"--{'' if value else 'no-'}{flag} changed nothing: it is for {use}.")
    return found


def _texts(value: Any) -> tuple[str, ...]:
    if isinstance(value, Mapping):  # column={"same": 3}
        return tuple(f"{role}={','.join(_texts(named))}" for role, named in value.items())
    values = [value] if isinstance(value, str | int) else value or ()
    return tuple(str(item) for item in values)


def _sides(flag: str, value: str | Sequence[int]) -> tuple[int, ...]:
    """A height and a width or, for a crop, a box."""
    with suppress(TypeError, ValueError):
        parts = map(int, re.split("[xX×,]", value)) if isinstance(value, str) else value
        match sides := tuple(map(operator.index, parts)):
            case (height, width) if min(sides) > 0 and height * width <= IMAGE_PIXELS:
                return sides
            case (left, top, right, bottom) if 0 <= left < right and 0 <= top < bottom:
                if flag == "--crop":
                    return sides
    box = ", or a box left,top,right,bottom, such as 70,60,180,200" if flag == "--crop" else ""
    raise InputError(
        f"{flag} takes height x width, such as 56x46, of up to {IMAGE_PIXELS:,} pixels{box}; "
        f"not {value!r}."
    )


AS_FOUND = ReadOptions()
