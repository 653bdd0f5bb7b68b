"""The manual leads nowhere that is not there, and leaves out no page, command or option."""

import re
from pathlib import Path

import click
import pytest
from markdown_it import MarkdownIt

from inspector.cli.program import cli
from inspector.gui.help.manual import chapters

ROOT = Path(__file__).parents[2]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
DEVELOPMENT = sorted((ROOT / "docs/development").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL, *DEVELOPMENT]


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def links_in(page):
    for token in tokens_of(page):
        for child in token.children or ():
            address = child.attrs.get("href") or child.attrs.get("src")
            if address and not address.startswith("https://"):
                yield address


def anchors_in(page):
    tokens = tokens_of(page)
    titles = [tokens[n + 1].content for n, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_each_link_leads_to_a_file_and_a_heading(page):
    for address in links_in(page):
        name, _, anchor = address.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), address
        assert not anchor or anchor in anchors_in(target), address


def test_each_page_is_in_the_readme_and_in_the_help_window():
    names = {page.name for page in MANUAL}
    assert {chapter.name for chapter in chapters()} == names
    assert {f"docs/{name}" for name in names} <= set(links_in(ROOT / "README.md"))


def test_each_development_page_is_in_its_index():
    index = ROOT / "docs/development/README.md"
    assert {page.name for page in DEVELOPMENT} <= {index.name, *links_in(index)}


def test_each_picture_is_shown():
    shown = {Path(address).name for page in PAGES for address in links_in(page)}
    assert {picture.name for picture in (ROOT / "docs/images").iterdir()} <= shown


def commands_in(group):
    for command in group.commands.values():
        yield command
        if isinstance(command, click.Group):
            yield from commands_in(command)


def test_the_page_on_the_command_line_names_each_command_and_option():
    words = set(re.findall(r"[\w-]+", (ROOT / "docs/command-line.md").read_text("utf-8")))
    for command in commands_in(cli):
        options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
        assert {command.name, *(max(each.opts, key=len) for each in options)} <= words, command.name
