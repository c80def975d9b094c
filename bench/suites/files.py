"""Finding and reading suite files."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from bench.errors import InputError, nearest
from bench.suites.schema import PublishedFile, Suite

MAX_FILE_BYTES = 2**20

Model = TypeVar("Model", bound=BaseModel)


def built_in_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def read_suite(source: str | Path) -> tuple[Suite, PublishedFile]:
    """A built-in suite by name, or a TOML file. Paths inside it are relative to the file."""
    built_in = built_in_suites()
    path = built_in.get(str(source).lower(), Path(source))
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"There is no suite file {path}.")
        raise InputError(f"Unknown suite '{source}'. {nearest(str(source), built_in)}")
    suite = _read(path, Suite)
    update = {"title": suite.title or path.stem}
    if suite.data and (path.parent / suite.data).exists():
        update["data"] = str(path.parent / suite.data)
    published = _read(path.parent / suite.published, PublishedFile) if suite.published else None
    return suite.model_copy(update=update), published or PublishedFile()


def _read(path: Path, model: type[Model]) -> Model:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is past the limit of 1 MB for a suite file.")
        return model.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"{p + 1}: " if isinstance(p, int) else f"{p}: " for p in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{path}: {place}{message}") from None
