"""The table of a paper as LaTeX, in one piece with its caption, and as Markdown."""

from itertools import groupby

from bench.report.exhibits.paper_table import BEST, TIED, PaperTable
from bench.report.export import latex, text
from bench.report.export.text import Document
from bench.report.tables import Column

# In characters: a wider table spans both columns of a page, and a longer name wraps.
_COLUMN_WIDTH, _NAME_WIDTH = 72, 28
_SCORE_WIDTH = 5
_FLOAT = r"""% Needs \usepackage{array,booktabs,graphicx}. Within a float of yours, it opens none.
\begingroup\ifcsname @captype\endcsname\renewenvironment{FLOAT}[1][]{}{}\fi
\begin{FLOAT}[tbp]
\centering
"""


def _caption(table: PaperTable) -> str:
    return " ".join([f"{table.title}.", *table.notes])


def _marked(column: Column, bold: str, tied: str) -> list[str]:
    """``bold`` and ``tied`` have a % for the number."""
    forms = {BEST: bold, TIED: tied, "": "%"}
    entries = zip(column.marks or (), column.texts, strict=True)
    return [forms[mark].replace("%", number) for mark, number in entries]


def to_markdown(table: PaperTable) -> Document:
    names, *scores = table.columns
    headings = [names.label, *(" ".join(heading) for heading in table.headings)]
    rows = zip(
        map(text.escaped, names.texts),
        *(_marked(c, "**%**", f"%{TIED}") for c in scores),
        strict=True,
    )
    lines = [map(text.escaped, headings), ["---", *["---:"] * len(scores)], *rows]
    return [
        *(f"| {' | '.join(line)} |\n" for line in lines),
        f"\n{text.escaped(_caption(table))}\n",
    ]


def to_latex(table: PaperTable, label: str) -> Document:
    names, *scores = table.columns
    longest = max(map(latex.size, names.texts))
    wraps = longest > _NAME_WIDTH
    first = rf">{{\raggedright\arraybackslash}}p{{{_NAME_WIDTH // 2}em}}" if wraps else "l"
    widths = (
        max(_SCORE_WIDTH, latex.size(measure or name)) + 2 for name, measure in table.headings
    )
    kind = "table*" if min(longest, _NAME_WIDTH) + sum(widths) > _COLUMN_WIDTH else "table"
    entries = (_marked(c, r"\textbf{%}", r"%\rlap{$^\dagger$}") for c in scores)
    rows = zip((latex.escaped(name, wraps) for name in names.texts), *entries, strict=True)
    caption = latex.escaped(_caption(table), True).replace(r" \%", r"\,\%")
    return [
        _FLOAT.replace("FLOAT", kind),
        # The short caption is the one that is written to a file, where escapes are fragile.
        f"\\caption[{latex.escaped(table.title)}]{{{caption}}}\n",
        f"\\label{{tab:{label.encode('ascii', 'ignore').decode()}}}\n\\smallskip\n{latex.FITTED}\n",
        f"\\begin{{tabular}}{{{first}{'r' * len(scores)}}}\n\\toprule\n",
        *_headings(names.label, table.headings),
        "\\midrule\n",
        *(_line(row).replace("–", "--") for row in rows),
        f"\\bottomrule\n\\end{{tabular}}}}\n\\end{{{kind}}}\n\\endgroup\n",
    ]


def _line(cells: tuple[str, ...] | list[str]) -> str:
    return " & ".join(cells) + " \\\\\n"


def _headings(first: str, headings: list[tuple[str, str]]) -> list[str]:
    """One line of benchmarks, or each benchmark over its measures."""
    lowest = _line([first, *(latex.escaped(measure or name) for name, measure in headings)])
    if not headings[0][1]:
        return [lowest]
    spans, rules, start = [""], [], 2
    for name, own in groupby(name for name, _ in headings):
        count = len([*own])
        spans.append(rf"\multicolumn{{{count}}}{{c}}{{{latex.escaped(name)}}}")
        rules.append(rf"\cmidrule(lr){{{start}-{start + count - 1}}}")
        start += count
    return [_line(spans), " ".join(rules) + "\n", lowest]
