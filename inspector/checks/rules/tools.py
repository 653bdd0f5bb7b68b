"""Checks the tools that a skill mentions against the server's tool list."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from inspector.checks.context import SkillContext
from inspector.checks.rule import FORMAT_SPEC, Rule
from inspector.checks.tool_names import ToolNames, is_action
from inspector.content import links
from inspector.content.surroundings import Surroundings
from inspector.content.tool_mentions import ToolWord, is_called_a_tool, shown_arguments, tool_mentions
from inspector.model import limits
from inspector.model.results.findings import Finding, Severity
from inspector.model.text import shorten
from inspector.model.values import string

TOOL_NEARLY_EXISTS = Rule(
    "tool-nearly-exists",
    Severity.WARNING,
    "Tool name looks misspelled or outdated",
    "If a tool was renamed, a skill that uses the old name sends the model to a tool that does not exist.",
    "Use the name from tools/list.",
    f"{FORMAT_SPEC}#body-content",
)
TOOL_MISSING = Rule(
    "tool-missing",
    Severity.WARNING,
    "Skill uses a tool that this server does not have",
    "The text or the tool's prefix says that it belongs to this server,"
    " but tools/list does not offer it to this client.",
    "Offer the tool, or list the skill only for clients that get the tool.",
    f"{FORMAT_SPEC}#body-content",
)
TOOL_UNKNOWN = Rule(
    "tool-unknown",
    Severity.NOTE,
    "Skill names a tool that may be gone",
    "The skill names a tool like this server's, which tools/list does not offer."
    " It may belong to the host or to another server.",
    "If the tool was renamed or removed, update the skill.",
    f"{FORMAT_SPEC}#body-content",
)
TOOL_ARGUMENT_UNKNOWN = Rule(
    "tool-argument-unknown",
    Severity.WARNING,
    "Skill shows an argument that the tool does not have",
    "A model copies the call, and the server rejects or ignores the argument.",
    "Use an argument from the tool's input schema.",
    f"{FORMAT_SPEC}#body-content",
)

_SERVER = r"(?:this|the\s+`?(?P<server>[\w.-]{1,64}?)`?)(?:\s+MCP)?\s+server"
_ANY_SERVER = re.compile(_SERVER, re.IGNORECASE)
# The words before and after a tool's name that say which server has it.
_OWNER_BEFORE = re.compile(
    rf"\b{_SERVER}(?:['\u2019]s|\s+(?:provides|exposes|offers|has)\s+(?:the|an?))\s+[*`]*$", re.IGNORECASE
)
_OWNER_AFTER = re.compile(
    rf"[*`]*\s+(?:(?:MCP\s+)?tool\s+)?(?:of|on|from|in|(?:provided|exposed|offered)\s+by)\s+{_SERVER}\b",
    re.IGNORECASE,
)
# Words which show that the skill knows the tool may be missing.
_DOUBT = re.compile(
    r"(\b(no|not|never|removed|former|formerly|deprecated|legacy|renamed|wrong|instead of|e\.g)|n't)\b|\u274c"
    r"|\b(if|unless|whether)( the)?[\s*`]*$",
    re.IGNORECASE,
)
_HOST_TOOL = re.compile(
    r"(read|write|edit|create|view|list|search)_(files?|dir|directory)|run_(in_terminal|shell_command|command)"
    r"|(web|file|grep|semantic)_(search|fetch)|fetch_webpage|apply_patch|update_plan|ask_user|mcp_.*"
    r"|Agent|Bash|Edit|Glob|Grep|Read|Skill|Task\w*|Todo\w+|Web(Fetch|Search)|Write"
)
_USE = re.compile(r"\b(use|using|run|with|via) \W{1,3}$", re.IGNORECASE)
_GENERIC_WORDS = {"mcp", "server"}
_LINES_OF_A_LIST = 3
_MOST_PER_SKILL = 500  # findings, and mentions of one name


def check_tool_names(context: SkillContext) -> Iterator[Finding]:
    tools = context.shared.tools
    if tools is None or context.shared.handshake is None:
        return
    pages = []
    for uri, text in context.texts():
        path = context.paths[uri]
        is_history = path.lower().endswith("changelog.md")
        start = text[: limits.LINK_CHECK_BYTES]
        if links.is_markdown(path) and not is_history and (tools or _may_name_an_owner(start)):
            pages.append((uri, Surroundings(start), list(tool_mentions(start))))
    if not pages:
        return

    server_name = string(context.shared.handshake.server_info, "name") or ""
    use = _ToolUse(tools, server_name, [mention for _, _, mentions in pages for mention in mentions])
    found: dict[str, Finding] = {}
    uses = Counter[str]()
    for uri, around, mentions in pages:
        real_lines = {around.line(mention.start) for mention in mentions if mention.name in use.used}
        for mention in mentions:
            uses[mention.name] += 1
            if uses[mention.name] > _MOST_PER_SKILL or len(found) >= _MOST_PER_SKILL:
                continue
            if mention.name in tools:
                problems = use.argument_problems(mention, around)
            elif mention.name not in context.shared.names and _is_identifier(mention, around.text):
                problems = use.name_problems(mention, around, real_lines)
            else:
                continue
            for rule, offset, about, message in problems:
                if about not in found or (
                    found[about].rule == TOOL_UNKNOWN.name and rule is not TOOL_UNKNOWN
                ):
                    found[about] = rule.finding(message, file=uri, line=around.line(offset), about=about)
    yield from found.values()


def _may_name_an_owner(text: str) -> bool:
    """Return whether a text may say which server has a tool. Nothing else counts if this one has none."""
    return "mcp__" in text or ("tool" in text and "server" in text.lower() and bool(_ANY_SERVER.search(text)))


_ToolProblem = tuple[Rule, int, str, str]  # the rule, the offset, the subject and the message


class _ToolUse:
    """How one skill uses the server's tools, which decides whether an unknown name was meant as one."""

    def __init__(self, tools: ToolNames, server_name: str, mentions: list[ToolWord]) -> None:
        self._tools = tools
        self._server_words = _distinctive_words(server_name)
        self.used = {each.name for each in mentions if each.name in tools and not each.name.isalpha()}
        by_alias = defaultdict(set)
        for mention in mentions:
            if mention.server:
                by_alias[mention.server].add(mention.name)
        # Users choose the alias in `mcp__alias__tool`, so it may be known only by the tools that follow it.
        self._aliases = {
            alias
            for alias, names in by_alias.items()
            if len(names & self.used) > 1 and len(names & self.used) * 2 > len(names)
        }
        if any(self._is_this_server(alias) for alias in by_alias.keys() - self._aliases):
            self._aliases.clear()

    def name_problems(
        self, mention: ToolWord, around: Surroundings, real_lines: set[int]
    ) -> Iterator[_ToolProblem]:
        """Yield what is wrong with a name that is no tool. `real_lines` are the lines that name a tool."""
        tools, name, start = self._tools, mention.name, mention.start
        owner = self._owner(mention, around)
        is_tool = is_called_a_tool(mention, around)
        if owner is None:
            if not self._may_be_ours(mention, around, is_tool):
                return
        elif not self._is_this_server(owner):
            return
        near = tools.closest(name) or tools.with_other_prefix(name, is_tool=is_tool)
        if not (near or owner is not None or tools.resembles(name)):
            return
        if _DOUBT.search(around.sentence_before(start)):
            return

        shown = shorten(name, 80)
        if near:
            if self._is_old_name(mention, near, around, is_tool):
                message = f"The server has no tool `{shown}`, but has `{shorten(near, 80)}`."
                yield TOOL_NEARLY_EXISTS, start, shown, message
            return
        message = f"The server has no tool `{shown}`."
        if owner is not None:
            rule = TOOL_MISSING
            message = f"The skill says that this server has the tool `{shown}`, but it does not."
        elif is_tool and tools.has_prefix_of(name):
            rule = TOOL_MISSING
        elif self._is_among_tools(mention, around, real_lines, is_tool):
            rule = TOOL_UNKNOWN
        else:
            return
        if similar := tools.most_similar(name):
            message += f" The most similar is `{shorten(similar, 80)}`."
        yield rule, start, shown, message

    def _may_be_ours(self, mention: ToolWord, around: Surroundings, is_tool: bool) -> bool:
        """Return whether a name, whose server the text does not give, may mean a tool of this one."""
        name = mention.name
        if not self._tools or name in self._tools.schema_words or _HOST_TOOL.fullmatch(name):
            return False
        if is_tool:
            return True
        if around.is_sample(mention.start):
            return bool(self.used) and around.text.startswith("(", mention.end)
        return bool(self.used) or self._tools.shares_subject(name)

    def _is_old_name(self, mention: ToolWord, near: str, around: Surroundings, is_tool: bool) -> bool:
        """Return whether a word that is almost the tool `near` means that tool, and no function or field."""
        name = mention.name
        line = f"{around.line_before(mention.start)} {around.line_after(mention.end)}"
        if near in re.findall(r"[\w-]+", line):
            return False
        if is_tool:
            return True
        if not is_action(name) or "." in name or name[0].isupper():
            return False
        if self._tools.has_style_of(name):
            return True
        # An SDK or an API often has the same words in another style.
        return near not in self.used and not around.is_sample(mention.start)

    def _is_among_tools(
        self, mention: ToolWord, around: Surroundings, real_lines: set[int], is_tool: bool
    ) -> bool:
        """Return whether the text treats a name as it treats this server's tools."""
        if is_tool:
            return bool(self.used) or self._tools.shares_subject(mention.name)
        if not self.used or not is_action(mention.name):
            return False
        line = around.line(mention.start)
        is_near = not real_lines.isdisjoint(range(line - _LINES_OF_A_LIST, line + _LINES_OF_A_LIST + 1))
        return is_near or bool(_USE.search(around.line_before(mention.start)))

    def argument_problems(self, mention: ToolWord, around: Surroundings) -> Iterator[_ToolProblem]:
        is_other_server = mention.server and not self._is_this_server(mention.server)
        if is_other_server or (mention.name.isalpha() and not mention.server):
            return
        for offset, argument in shown_arguments(mention, around.text):
            known = self._tools.arguments(mention.name)
            if known is None or argument in known or _DOUBT.search(around.sentence_before(mention.start)):
                continue
            tool, shown = shorten(mention.name, 80), shorten(argument, 80)
            near = difflib.get_close_matches(shown, known, 1) or known
            names = shorten(", ".join(f"`{name}`" for name in near), 200)
            message = f"`{tool}` has no argument `{shown}`. It has {names}."
            yield TOOL_ARGUMENT_UNKNOWN, offset, f"{tool}({shown})", message

    def _owner(self, mention: ToolWord, around: Surroundings) -> str | None:
        """Return the server that the text says has a tool: its name, "" for "this server", or `None`."""
        if mention.server:
            return mention.server
        found = _OWNER_AFTER.match(around.text, mention.end)
        if not found and "erver" in around.text[max(0, mention.start - 30) : mention.start]:
            found = _OWNER_BEFORE.search(around.line_before(mention.start))
        if found and is_called_a_tool(mention, around):
            return found["server"] or ""
        return None

    def _is_this_server(self, name: str) -> bool:
        if not name or name in self._aliases:
            return True
        return bool(self._server_words) and _distinctive_words(name) == self._server_words


def _is_identifier(mention: ToolWord, text: str) -> bool:
    """Return whether a word is written as code, and is not a constant or the key of a setting."""
    is_quoted = text.endswith("`", 0, mention.start)
    following = text[mention.end : mention.end + 1]
    if mention.name.isupper() or following == "=" or (is_quoted and following == ":"):
        return False
    return bool(is_quoted or following == "(" or mention.server or "_" in mention.name)


def _distinctive_words(server_name: str) -> set[str]:
    return set(re.findall("[a-z0-9]+", server_name.lower())) - _GENERIC_WORDS
