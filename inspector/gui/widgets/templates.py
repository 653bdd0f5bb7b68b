"""Renders the window's HTML from the Jinja templates in `templates/window`.

Every value is escaped and its control characters are made visible, so a server's text stays text.
"""

import asyncio
import functools
from typing import TYPE_CHECKING

from inspector.content import invisible
from inspector.gui import theme
from inspector.gui.widgets.basics import copy, for_window, monospace_style, open_url, prose
from inspector.model.text import count, printable, shorten, show_time
from inspector.reports import review_views, wording

if TYPE_CHECKING:
    import jinja2


def render(template: str, /, **values: object) -> str:
    return _environment().get_template(template).render(values).strip()


async def compile_all() -> None:
    """Compile the templates on the worker, so that the first page does not block the window."""
    environment = _environment()
    for name in environment.list_templates():
        environment.get_template(name)
        await asyncio.sleep(0)


@functools.cache
def _environment() -> "jinja2.Environment":
    import jinja2  # slow, so it is imported after the window is first painted
    from markupsafe import Markup

    def with_visible_controls(value: object) -> object:
        if isinstance(value, Markup):
            return value
        return printable(str(value))

    def sentence(text: str, width: int = 4000) -> Markup:
        return Markup(prose(text, width))

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(theme.data_file("templates", "window")),
        autoescape=True,
        finalize=with_visible_controls,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(wording=wording, count=count, monospace_style=monospace_style)
    environment.globals.update(reviews=review_views, show_time=show_time, copy=copy, open_url=open_url)
    environment.filters.update(cut=shorten, prose=sentence, marked=invisible.marked, thousands="{:,}".format)
    environment.filters.update(for_window=for_window)
    return environment
