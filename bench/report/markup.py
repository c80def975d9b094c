"""The templates, which escape everything that they are given."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

_FOLDER = Path(__file__).parent
# In the order in which they build on one another. The scripts share one scope.
_STYLES = ("base", "controls", "verdict", "tables", "figures", "cell", "review", "phone", "print")
_SCRIPTS = (
    *("dom", "names", "data", "address", "save", "table", "figure", "charts", "heatmap", "panels"),
    *("matching", "leaderboard", "curves", "faces", "examples", "cell", "main"),
)
_CODE = re.compile(r"``?([^`]+)``?")


class _Compiled(jinja2.FileSystemBytecodeCache):
    """Compiling the templates takes longer than the rest of a small page, so they are kept."""

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):  # a read-only installation compiles them each time
            super().dump_bytecode(bucket)


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER / "templates"),
        bytecode_cache=_Compiled(str(_FOLDER / "__pycache__"), f"%s.jinja-{jinja2.__version__}"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"prose": _prose, "command": _command}
    environment.globals["styles"] = lambda: _joined("styles/{}.css", _STYLES)
    environment.globals["scripts"] = lambda *names: _joined("scripts/{}.js", names or _SCRIPTS)
    return environment.get_template(name)


def _joined(pattern: str, names: Iterable[str]) -> Markup:
    return Markup("\n".join((_FOLDER / pattern.format(name)).read_text("utf-8") for name in names))


def _prose(text: str) -> Markup:
    """A sentence whose `words in backticks` are set as code."""
    return Markup(
        _CODE.sub(r"<code>\1</code>", str(escape(text.replace(" %", "\N{NO-BREAK SPACE}%"))))
    )


def _command(text: str) -> Markup:
    """Its lines break between its words, and not after the dashes of a flag."""
    words = Markup(" ").join(map(Markup("<span>{}</span>").format, text.split(" ")))
    return Markup('<code class="command">{}</code>').format(words)
