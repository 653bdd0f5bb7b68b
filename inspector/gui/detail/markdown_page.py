"""Renders a Markdown file as HTML for a `RichView`, off the window's thread.

The addresses of links and images are replaced by ids that only the preview can resolve.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup
from PySide6.QtGui import QImage

from inspector.content import frontmatter, invisible, links
from inspector.content.markdown_rules import EXTRA_CELLS
from inspector.content.mentions import Match, SkillFiles
from inspector.gui.widgets import pictures, templates
from inspector.gui.widgets.basics import escaped
from inspector.gui.widgets.highlighting import coloured
from inspector.model import limits, uris
from inspector.model.results.result import FileResult, SkillResult
from inspector.model.text import show_size
from inspector.model.values import Json, show_value
from inspector.review.hidden import yaml_comments

_WIDEST_PICTURE = 640
_MOST_PICTURES = 30
_MOST_FIELDS = 60
_LONGEST_LANGUAGE = 16
_LONG_WORD = re.compile(r"\S{1000}(?=\S)")
# Text that a model reads, and that a rendered page would normally hide.
_HIDDEN = re.compile(r"⟦[^⟦⟧<]*⟧|&lt;!--(?:(?:(?!&lt;!--)[^<])*?--&gt;)?")


class LinkTarget(NamedTuple):
    """A link's address, and the skill's file that it points to, if any."""

    address: str
    file: FileResult | None


@dataclass
class Page:
    """The rendered HTML, with its links, images and headings."""

    markup: str = ""
    targets: list[LinkTarget] = field(default_factory=list)
    images: dict[str, QImage] = field(default_factory=dict)
    unread_images: list[FileResult] = field(default_factory=list)
    heading_lines: list[int] = field(default_factory=list)  # the source line of each non-empty heading


def render(
    content: bytes,
    path: str,
    skill: SkillResult,
    read: Callable[[str], bytes | None],
    is_dark: bool,
) -> Page:
    document = frontmatter.parse(
        content[: limits.PREVIEW_BYTES + limits.FRONTMATTER_BYTES].decode(errors="replace").encode()
    )
    body = _LONG_WORD.sub(r"\g<0> ", invisible.marked(document.body[: limits.PREVIEW_BYTES]))
    parser = links.parser()
    environment: dict[str, Any] = {}
    tokens = parser.parse(body, environment)
    renderer = _SkillRenderer(path, skill, read, is_dark)
    limit = ""
    if len(document.body) > limits.PREVIEW_BYTES:
        limit = show_size(limits.PREVIEW_BYTES)
    markup = templates.render(
        "markdown.html",
        yaml=document.yaml or "",
        fields=_shown_fields(document),
        comments=[comment.subject for comment in yaml_comments(document)],
        has_more_fields=len(document.fields or ()) > _MOST_FIELDS,
        body=renderer.render(tokens, parser.options, environment),
        definitions=_definitions(environment),
        limit=limit,
    )
    renderer.page.markup = _HIDDEN.sub(r'<span class="flag">\g<0></span>', markup)
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open" and opening.map and inline.content:
            renderer.page.heading_lines.append(document.body_line + opening.map[0])
    return renderer.page


def _definitions(environment: dict[str, Any]) -> list[tuple[str, str]]:
    """Return the link definitions, including duplicates: all `[//]: # (text)` comments share one name."""
    named = list(environment.get("references", {}).items())
    named += [(link["label"], link) for link in environment.get("duplicate_refs", ())]
    return [(name, f"{unquote(link['href'])} {link['title']}") for name, link in named]


def _shown_fields(document: frontmatter.Document) -> list[tuple[str, str]] | None:
    if document.fields is None:
        return None
    return [(key, _as_text(value)) for key, value in list(document.fields.items())[:_MOST_FIELDS]]


def _as_text(value: Json) -> str:
    if isinstance(value, str):
        return value
    return show_value(value, 2000)


def _escaped(text: str) -> str:
    return escaped(text, 4 * limits.PREVIEW_BYTES)


class _SkillRenderer(RendererHTML):
    def __init__(
        self, path: str, skill: SkillResult, read: Callable[[str], bytes | None], is_dark: bool
    ) -> None:
        super().__init__()
        self.page = Page()
        self._path = path
        self._files = {each.path: each for each in skill.files}
        self._root = skill.skill.entry.root or ""
        self._names = SkillFiles(self._files, self._root)
        self._is_in_link = False
        self._read = read
        self._is_dark = is_dark
        self._title = ""

    def _file(self, address: str) -> FileResult | None:
        if address.startswith("#"):
            return self._files.get(self._path)
        if address.rstrip("/") == self._root:
            return self._files.get(uris.SKILL_FILE)
        found = self._names.resolve(address, self._path)
        if found is None or found[1] is not Match.EXACT:
            return None
        return self._files[found[0]]

    def _anchor(self, target: LinkTarget) -> str:
        self.page.targets.append(target)
        return f'<a href="do:{len(self.page.targets) - 1}">'

    def _with_links(self, text: str) -> str:
        """Escape the text, and link each mention of one of the skill's files."""
        if self._is_in_link:
            return _escaped(text)
        parts = []
        reached = 0
        for mention in self._names.mentions(text, self._path):
            # A file name under a different folder more likely means one of the user's own files.
            is_elsewhere = mention.match is Match.OTHER_FOLDER and not mention.path.endswith(mention.written)
            if not is_elsewhere and (mention.path != self._path or "://" in mention.written):
                anchor = self._anchor(LinkTarget("", self._files[mention.path]))
                parts += [_escaped(text[reached : mention.start]), anchor, _escaped(mention.written), "</a>"]
                reached = mention.end
        return "".join([*parts, _escaped(text[reached:])])

    def text(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        # Mark invisible characters again, since the parser has decoded references such as &#xE0041;.
        return self._with_links(invisible.marked(tokens[idx].content))

    def code_inline(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        code = tokens[idx].content
        file = self._files.get(code)
        if code.rstrip("/") == self._root:
            file = self._file(code)
        if file and file.path != self._path and not self._is_in_link:
            return f"<code>{self._anchor(LinkTarget('', file))}{_escaped(code)}</a></code>"
        return f"<code>{self._with_links(code)}</code>"

    def link_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        address = str(tokens[idx].attrs["href"])
        self._title = str(tokens[idx].attrs.get("title", ""))
        self._is_in_link = True
        return self._anchor(LinkTarget(address, self._file(address)))

    def link_close(self, *_: Any) -> str:
        self._is_in_link = False
        if self._title:
            return f'</a> <span class="muted">({escaped(invisible.marked(self._title))})</span>'
        return "</a>"

    def image(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        address = str(tokens[idx].attrs["src"])
        caption = f"{tokens[idx].content} {tokens[idx].attrs.get('title', '')}".strip()
        file = self._file(address)
        name = file and self._add_picture(file)
        if not name:
            return templates.render("markdown_picture.html", name=None, caption=caption, address=address)
        width = min(self.page.images[name].width(), _WIDEST_PICTURE)
        return templates.render("markdown_picture.html", name=name, caption=caption, width=width, file=file)

    def _add_picture(self, file: FileResult) -> str | None:
        """Add an image to the page. Return its name there, or `None` if it cannot be shown."""
        if file.served is None or file.served.digest is None:
            if len(self.page.unread_images) < _MOST_PICTURES:
                self.page.unread_images.append(file)
            return None
        name = f"picture:{file.served.digest}"
        if name in self.page.images:
            return name
        if len(self.page.images) >= _MOST_PICTURES:
            return None
        image = pictures.decode(self._read(file.served.digest))
        if image is None:
            return None
        if image.width() > 2 * _WIDEST_PICTURE:
            image = image.scaledToWidth(2 * _WIDEST_PICTURE)
        self.page.images[name] = image
        return name

    def fence(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        caption = tokens[idx].info.strip()
        language = caption.partition(" ")[0]
        if caption == language and len(language) <= _LONGEST_LANGUAGE:
            caption = ""
        runs = coloured(tokens[idx].content.rstrip("\n"), language, self._is_dark)
        linked = [(Markup(self._with_links(text)), colour) for text, colour in runs]
        return templates.render("markdown_code.html", caption=caption, runs=linked)

    def code_block(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return self.fence(tokens, idx)

    def table_open(self, *_: Any) -> str:
        return '<table class="grid" cellspacing="0">'

    def tr_close(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        spare = tokens[idx].meta[EXTRA_CELLS]
        if spare:
            return f'<td><span class="flag">{_escaped(spare)}</span></td></tr>'
        return "</tr>"
