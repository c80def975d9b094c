"""A table as LaTeX that fits the page.

Long text wraps, a large table is cut into pieces that repeat their headings, and a piece that is
still too wide shrinks. Unlike ``longtable``, that also works in a paper of two columns. Widths
are counted in characters.
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

from bench.report.export.text import Document, Lines
from bench.report.tables import Table

_SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "·": r"$\cdot$",
    "×": r"$\times$",
    "±": r"$\pm$",
    "χ": r"$\chi$",
    "²": "$^2$",
    "∞": r"$\infty$",
    "−": "$-$",
    "–": "--",
    "…": r"\dots{}",
    "†": r"$\dagger$",
    "★": r"$\star$",
    "●": r"$\bullet$",
}
_PLAIN = " -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿĆćČčĎďĚěĞğİıŁłŃńŇňŐőŒœŘřŚśŞşŠšŤťŮůŰűŹ-ž"
_FOREIGN, _WIDE = re.compile(f"[^{_PLAIN}{re.escape(''.join(_SIGNS))}]"), re.compile("[A-Zmw]")
_HEAD = r"% Needs \usepackage{array,booktabs,graphicx}. A large table comes in pieces that fit."
FITTED = r"""\small\setlength{\tabcolsep}{4pt}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"""
_OPEN = r"\begin{center}" + FITTED
_CLOSE = "\\bottomrule\n\\end{tabular}}\n\\end{center}\n"
_PIECE_WIDTH, _PIECE_LINES = 124, 38
_TEXT_WIDTH, _HEADING_WIDTH = 36, 12
_LONGEST_WORD, _LONGEST_ENTRY = 15, 500
_NUMBER = re.compile(r"[\d+−–<★●#]|skipped|failed|$")


def to_latex(table: Table) -> Document:
    whole = [[_tidy(text) for text in (c.label, *c.written)] for c in table.written]
    columns = [[_cut(text) for text in column] for column in whole]
    widths = [_width(column) for column in columns]
    # Each piece repeats the columns up to the first that holds names.
    keys = list(range(2 if len(columns) > 1 and columns[0][0] == "#" else 1))
    room = _PIECE_WIDTH - sum(widths[key] + 2 for key in keys)
    shares = _shared_out([width + 2 for width in widths], len(keys), room)
    pieces = [_piece([(columns[at], widths[at]) for at in keys + others]) for others in shares]
    cut = [f"Entries are cut at {_LONGEST_ENTRY} characters."] * (columns != whole)
    notes = escaped(" ".join([*table.notes, *cut]), wraps=True)
    return [f"{_HEAD}\n", *pieces, notes and f"{{\\footnotesize\\raggedright {notes}\\par}}\n"]


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_ENTRY else text[:_LONGEST_ENTRY] + "…"


@lru_cache(4096)
def size(text: str) -> int:
    """Capitals are wide, and a letter that pdfLaTeX lacks is written as its code."""
    return len(text) + 9 * len(_FOREIGN.findall(text)) + len(_WIDE.findall(text)) // 2


def _width(column: list[str]) -> int:
    heading, *entries = map(size, column)
    return min(_TEXT_WIDTH, max([min(heading, _HEADING_WIDTH), *entries]))


def _lines(text: str, width: int) -> int:
    return 1 if size(text) <= width else math.ceil(1.3 * size(text) / width)


def _shared_out(sizes: Sequence[int], first: int, room: int) -> list[list[int]]:
    """The positions from ``first`` on, in runs whose sizes fit the room."""
    runs: list[list[int]] = [[]]
    for at in range(first, len(sizes)):
        if runs[-1] and sum(sizes[other] for other in runs[-1]) + sizes[at] > room:
            runs.append([])
        runs[-1].append(at)
    return runs


def _piece(columns: list[tuple[list[str], int]]) -> Lines:
    def alignment(column: list[str], width: int) -> str:
        numeric = all(_NUMBER.match(text) for text in column[1:])
        if max(map(size, column)) <= width:
            return "r" if numeric else "l"
        side = "raggedleft" if numeric else "raggedright"
        return f">{{\\{side}\\arraybackslash}}p{{{width // 2 + 2}em}}"

    rows = range(len(columns[0][0]))
    heading, *lines = (
        " & ".join(escaped(c[row], size(c[row]) > width) for c, width in columns) + " \\\\\n"
        for row in rows
    )
    first, *heights = (max(_lines(c[row], width) for c, width in columns) for row in rows)
    # As many as fit if they are the tallest, so that any choice of rows does.
    most = sum(first + used <= _PIECE_LINES for used in accumulate(sorted(heights, reverse=True)))
    begin = f"\\begin{{tabular}}{{{''.join(alignment(*column) for column in columns)}}}"
    return Lines(f"{_OPEN}\n{begin}\n\\toprule\n{heading}\\midrule\n", lines, _CLOSE, max(most, 1))


@lru_cache(4096)
def escaped(text: str, wraps: bool = False) -> str:
    text, written, word = _tidy(text), [], 0
    for at, sign in enumerate(text):
        word = 0 if sign == " " else word + size(sign) + bool(_WIDE.match(sign))
        joint = word > 4 and text[at - 1] in "(_/"
        if wraps and at and (word > _LONGEST_WORD or joint):
            written.append("\\allowbreak{}")
            word = size(sign)
        written.append("{}" * (sign == "-" and text[at - 1 : at] == "-") + _sign(sign))
    return "".join(written)


def _sign(sign: str) -> str:
    if not _FOREIGN.match(sign):
        return _SIGNS.get(sign, sign)
    code = f"{{[}}U+{ord(sign):04X}{{]}}"
    # XeLaTeX and LuaLaTeX read any letter; pdfLaTeX stops at one that it does not know.
    invisible = unicodedata.category(sign).startswith("C")
    return code if invisible else f"{{\\ifdefined\\Umathchar {sign}\\else {code}\\fi}}"
