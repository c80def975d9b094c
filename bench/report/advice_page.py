"""The frame that the pages of a calibration and of an audit share. They need no scripts."""

from typing import Any

from bench.report.markup import template


def rendered(name: str, **content: Any) -> str:
    return template(name).render(**content)
