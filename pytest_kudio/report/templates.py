"""The templates in page/. Whatever they are given is escaped."""

from __future__ import annotations

import functools

import jinja2


@functools.cache
def _environment() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__package__, "page")
    return jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)
