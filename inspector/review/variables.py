"""Finds the environment variables that a skill reads, or asks for. Only names are kept, never values."""

import re
from collections.abc import Iterator

from inspector.content.links import is_markdown
from inspector.review.matches import ReviewMatch
from inspector.review.searching import AnyOf, ascii_lower

_NAME = r"[A-Za-z_]\w{1,79}+"
_UPPER = r"[A-Z][A-Z0-9_]{1,79}+(?!\w)"
_ASSIGNED = r"(?P<assigned>[ \t]*+=(?![=~]))?"
# The ways in which languages other than the shell read a variable. They mean the same in any file.
_LOOKUPS = [
    AnyOf("environ", r"process\.env", r"ENV(?<!\wENV)", then=rf"\[[\"'](?P<name>{_NAME})[\"']\]{_ASSIGNED}"),
    AnyOf(
        r"environ\.(?:get|pop|setdefault)",
        "getenv",
        "Getenv",
        "LookupEnv",
        r"Deno\.env\.get",
        r"ENV\.fetch",
        "env::var",
        "GetEnvironmentVariable",
        then=rf"\(\s*+[\"'](?P<name>{_NAME})[\"']",
    ),
    AnyOf(
        r"process\.env", r"Bun\.env", r"import\.meta\.env", then=rf"\??\.(?P<name>{_NAME})(?![(*]){_ASSIGNED}"
    ),
    AnyOf(r"\$\{?[eE]nv:", then=rf"(?P<name>{_NAME}){_ASSIGNED}"),
]
_IN_ENVIRON = re.compile(rf"[\"'](?P<name>{_NAME})[\"'] (?:not )?in os\.environ")
_DESTRUCTURED = re.compile(r"\{(?P<names>[^{}]{1,1000}+)\}\s*+=\s*+process\.env\b(?![.\[])")
_KEY = re.compile(rf"(?:\A|,)\s*+({_UPPER})")
_IN_BATCH = re.compile(rf"%(?P<name>{_UPPER})%")

_MARKED = r"[`*]{0,3}\$?(?P<name>[A-Z][A-Z0-9]{0,40}+_[A-Z0-9_]{1,60}+)(?<!_)(?![\w*<{])"
_TERMS = ("Environment [vV]ariable", "env(?:ironment [vV]ariable|(?:ironment)? var(?:iable)?)")
_CALLED = AnyOf(*_TERMS, then=r"s?\b")
_SECRET = r"[A-Z][A-Z0-9_]{0,60}_(?:KEY|KEY_ID|TOKEN|SECRET|PASSWORD|CREDENTIALS)\b"
# Markdown also asks the user for variables that only another program reads.
_BEFORE_A_TERM = re.compile(rf"(?<!\w){_MARKED}[`*]{{0,3}} {_CALLED.pattern}")
_AFTER_A_TERM = AnyOf(*_TERMS, then=rf"s?\b:? \(?{_MARKED}")
_EXPORTED = AnyOf("export ", r"\$env:", then=rf"(?P<name>{_SECRET}) ?=(?![\"']?\$\()")
_API_KEY = re.compile(r"`(?P<name>[A-Z][A-Z0-9_]{0,60}_(?:API|AUTH|ACCESS)_(?:KEY|KEY_ID|TOKEN))`")

_SHELL_FILE = re.compile(r"\.(?:sh|bash|zsh|ksh|command)\Z")
_SHEBANG = re.compile(r"#![^\n]{0,60}\b(?:ba|z|k|da)?sh\b")
_SHELL_LANGUAGES = ("bash", "sh", "shell", "zsh", "console", "!")
# A fenced block or a code span. Starting with one set of characters lets `re` skip all others.
_CODE = re.compile(
    r"(?P<mark>[`~])(?:(?P<more>(?P=mark){2,8}+)[ \t]*+(?P<language>[\w!]*+)[^\n`~]*+\n"
    r"(?P<block>(?:[^`~]++|(?!(?P=mark)(?P=more)).)*+)(?:(?P=mark)(?P=more)|\Z)"
    r"|(?<=`)(?P<span>[^`\n]++)`)"
)
# Comments, escapes, single quotes and quoted here-documents expand nothing.
_SHELL_TOKEN = re.compile(
    r"\\.|[\"\n]|(?P<literal>(?<!\S)#|(?<![a-z])'|'(?=[^'\n]{0,80}')|<<-?[ ]?[\"'](?P<end>\w{1,40})[\"'])"
    rf"|\$\{{?(?P<name>{_UPPER})(?P<default>:?[-=?+])?"
    # `PORT=${PORT:-80}` takes the value from the environment.
    rf"|(?<![\w/-])(?P<assigned>{_UPPER})(?:\[[^\]\n]{{0,80}}\])?\+?=(?!\"?\$\{{?(?P=assigned)\b)"
    r"|\b(?:for|read|readarray|mapfile|local|declare|getopts|printf -v)"
    r"(?=[ ](?P<declared>[^\n;<=|&]{1,200}))",
    re.DOTALL,
)
_WORD = re.compile(rf"(?<!\S){_UPPER}(?![^\"]*\"[^\"]*\Z)")  # outside the quotes of a prompt
_IS_TESTED = re.compile(r"-[zn] \"?\Z")
# In an example, any other `$NAME` is usually a placeholder that the model fills in.
_SENSITIVE = re.compile(
    r"(?:KEY|(?<!PAGE_)TOKEN|SECRET|PASS(?:WORD|WD)?|CREDENTIALS?|_PAT|_AUTH|_HOME|_DSN|DATABASE_URL)\Z"
    r"|\A(?:AWS|SSH|XDG)_"
)
# Every shell has these, or the host fills them in before the model reads the skill.
_ORDINARY = re.compile(
    r"HOME|PATH|(?:OLD)?PWD|USER|SHELL|TERM|TMPDIR|TE?MP|USERPROFILE|(?:LOCAL)?APPDATA|IFS|RANDOM|SECONDS"
    r"|LINENO|REPLY|OPTARG|OPTIND|OSTYPE|E?UID|PPID|PIPESTATUS|FUNCNAME|BASH\w*|ZSH_\w+|ERRORLEVEL|NF"
    r"|ARGUMENTS|(?:CLAUDE_)?SKILL_(?:DIR|ROOT)|\w*PLUGIN_ROOT|(?:ENV_)?VAR(?:IABLE)?(?:_NAME|_?\d)?",
    re.IGNORECASE,
)


class Variables:
    """The environment variables of one skill. Pass each file to `read`, and then call `in_file` for each."""

    def __init__(self) -> None:
        self._found: dict[str, list[ReviewMatch]] = {}
        self._expanded: dict[str, list[ReviewMatch]] = {}  # by a shell, so perhaps the skill's own
        self._names: set[str] = set()  # of all in `_found`
        # Scripts source each other, and Markdown files continue each other's examples.
        self._set_in_scripts: set[str] = set()
        self._set_in_markdown: set[str] = set()

    def read(self, path: str, text: str) -> None:
        found = self._found[path] = list(_looked_up(text))
        self._expanded[path] = []
        if is_markdown(path):
            found += map(_match, _asked_for(text))
        elif path.lower().endswith((".bat", ".cmd")):
            own = set(re.findall(r"(?i)\bset (?:/[ap] )?\"?(\w+)=", text))
            found += (_match(each) for each in _IN_BATCH.finditer(text) if each["name"] not in own)
        for start, end in _shell_code(path, text):
            self._read_shell(path, text, start, end)
        self._names.update(match.subject for match in found)

    def _read_shell(self, path: str, text: str, start: int, end: int) -> None:
        own = set()
        for token in _shell_tokens(text, start, end):
            if token["assigned"]:
                own.add(token["assigned"])
            elif token["declared"]:
                own.update(_WORD.findall(token["declared"]))
            elif _is_optional(token) and token["name"] not in own and not is_markdown(path):
                # The script may set it later, but only if the environment did not.
                self._found[path].append(_match(token))
            else:
                self._expanded[path].append(_match(token))
        self._set_beside(path).update(own)

    def in_file(self, path: str) -> list[ReviewMatch]:
        own = self._set_beside(path)
        expanded = [match for match in self._expanded[path] if match.subject not in own]
        if is_markdown(path):
            expanded = [
                each for each in expanded if each.subject in self._names or _SENSITIVE.search(each.subject)
            ]
        matches = {*self._found[path], *expanded}
        return sorted(match for match in matches if not _ORDINARY.fullmatch(match.subject))

    def _set_beside(self, path: str) -> set[str]:
        if is_markdown(path):
            return self._set_in_markdown
        return self._set_in_scripts


def _match(found: re.Match[str]) -> ReviewMatch:
    return ReviewMatch(found.start("name"), found["name"])


def _is_optional(token: re.Match[str]) -> bool:
    """Return whether an expansion allows for an unset variable, as `${PORT:-80}` and `-z "$PORT"` do."""
    return bool(token["default"] or _IS_TESTED.search(token.string, max(0, token.start() - 4), token.start()))


def _asked_for(text: str) -> Iterator[re.Match[str]]:
    if "_" not in text:  # every such name has one
        return
    if any(_CALLED.finditer(text)):
        yield from _BEFORE_A_TERM.finditer(text)
        yield from _AFTER_A_TERM.finditer(text)
    yield from _EXPORTED.finditer(text)
    yield from _API_KEY.finditer(text)


def _looked_up(text: str) -> Iterator[ReviewMatch]:
    """Find where a program reads a variable that it has not set before."""
    if "env" not in ascii_lower(text):
        return
    lookups = [each for pattern in _LOOKUPS for each in pattern.finditer(text)]
    if "in os.environ" in text:
        lookups += _IN_ENVIRON.finditer(text)
    own = set()
    for found in sorted(lookups, key=re.Match.start):
        if found.groupdict().get("assigned"):
            own.add(found["name"])
        elif found["name"] not in own:
            yield _match(found)
    if "process.env" in text:
        for found in _DESTRUCTURED.finditer(text):
            for key in _KEY.finditer(found["names"]):
                yield ReviewMatch(found.start("names") + key.start(1), key[1])


def _shell_code(path: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each part of a file that is shell code."""
    if _SHELL_FILE.search(path) or _SHEBANG.match(text):
        yield 0, len(text)
    elif is_markdown(path) and ("`" in text or "~" in text):
        for code in _CODE.finditer(text):
            if code["span"]:
                yield code.span("span")
            elif code["language"].lower() in _SHELL_LANGUAGES:
                yield code.span("block")


def _shell_tokens(text: str, position: int, end: int) -> Iterator[re.Match[str]]:
    """Yield each place where the shell expands or sets upper-case variables."""
    is_quoted = False
    while token := _SHELL_TOKEN.search(text, position, end):
        position = token.end()
        if token["name"] or (not is_quoted and (token["assigned"] or token["declared"])):
            yield token
        elif token[0] == '"':
            is_quoted = not is_quoted
        elif token[0] == "\n":
            is_quoted = False  # so that a misread quote affects only one line
        elif token["literal"] and not is_quoted:
            closing = token["end"] or {"#": "\n", "'": "'"}[token[0]]
            closed = text.find(closing, position, end)
            if closed < 0:
                return
            position = closed + len(closing)
