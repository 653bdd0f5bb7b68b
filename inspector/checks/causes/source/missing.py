"""Why a server does not list a skill or a file of its source folder."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from inspector.checks.causes.failed_request import FailedRequest, a_few_of
from inspector.checks.causes.failures.shared_traits import MISSING_FILE_TRAITS, Trait, shared_traits
from inspector.checks.causes.read_stats import ReadStats, RequestedFile
from inspector.checks.causes.server_log import log_lines_naming
from inspector.checks.causes.source.changed import older_revision
from inspector.checks.causes.source.packing import SERVER_TRAITS, terms_for, with_packing_fix
from inspector.checks.causes.source.skill_traits import SKILL_TRAITS
from inspector.checks.context import Catalog, SkillContext
from inspector.model import uris
from inspector.model.evidence.capture import Capture, Probe
from inspector.model.evidence.replies import METHOD_NOT_FOUND, FailureKind, Reply
from inspector.model.results.findings import Cause
from inspector.model.results.missing import MissingItem, missing_items
from inspector.model.text import count, shorten, some_of
from inspector.model.values import string

_Key = tuple[str | None, str]  # a served skill's key and a path, or `None` and a missing skill's key

_SERVER_SAYS = Cause(
    "server-says",
    "The server reports a problem with what is missing",
    False,
    "Correct what the server reports, in the skill or in the server's settings.",
)
_NOT_LISTED = Cause(
    "served-not-listed",
    "The server has what is missing, but leaves it out of the listing",
    True,
    "Look for a filter, a limit or a cache in the code that builds skills/list and the manifests.",
)
_FIX_MOVED = (
    "Keep each file's path within its skill, in the build and in the URI. If you moved it, deploy that."
)
_ONLY_SKILL_MD = Cause(
    "only-skill-md",
    "The site publishes the skill as one file, so its users get none of the others",
    True,
    'Pack the skill\'s folder as a .zip or .tar.gz file, and list it with the type "archive".',
    'Its type in the index is "skill-md".',
)
_NOT_FOUND = (
    "not found unknown such invalid params uri error the for with does exist resource resources skill skills"
    " file directory enoent errno open read reading failed get mcp"
)


def missing_causes(catalog: Catalog) -> Mapping[_Key, Cause]:
    """Return the known causes. A served file that is a missing one under another path has the same cause."""
    capture = catalog.capture
    items = catalog.once(_missing)
    if not items or not capture.skills:
        return {}
    causes: dict[_Key, Cause] = {}
    unexplained = []
    terms = terms_for(capture)
    for item in items:
        if item.served and item.served.artefact and item.served.artefact.is_one_file:
            causes[_key_of(item)] = _ONLY_SKILL_MD
            continue
        other = _served_path(item, catalog)
        if other is None or item.served is None:
            unexplained.append(item)
            continue
        proof = f"{other} is {terms.served} with the bytes of {_file_of(item).path}."
        summary = f"The {terms.target} has the same file under another path"
        cause = Cause("path-differs", summary, False, _FIX_MOVED, proof)
        causes[_key_of(item)] = causes[item.served.key, other] = cause
    causes.update(_explain(catalog, [item for item in unexplained if not item.served], SKILL_TRAITS))
    causes.update(_explain(catalog, [item for item in unexplained if item.served], MISSING_FILE_TRAITS))
    return {key: with_packing_fix(cause, capture, is_missing=True) for key, cause in causes.items()}


def refused_items(catalog: Catalog) -> set[str]:
    """Return the source folder's URIs of the missing items that the server refused to read."""
    reads = catalog.capture.direct_reads
    failures = {item: reads[item.uri].reply.failure for item in catalog.once(_missing) if item.uri in reads}
    return {item.local_uri for item, failure in failures.items() if failure and failure.answered}


def _key_of(item: MissingItem) -> _Key:
    if item.served is None:
        return None, item.local.key
    return item.served.key, item.local.entry.path_of(item.local_uri)


def _file_of(item: MissingItem) -> RequestedFile:
    return RequestedFile(item.local, item.local_uri, item.local.reads[item.local_uri])


def _served_path(item: MissingItem, catalog: Catalog) -> str | None:
    """Return a path of the same skill that is not on disk, and has the missing file's bytes."""
    read = item.local.reads[item.local_uri]
    if item.served is None or not read.size:
        return None
    return catalog.once(_only_served).get((item.served.key, read.digest))


def _only_served(catalog: Catalog) -> dict[tuple[str, str | None], str]:
    paths = {}
    for skill in catalog.capture.skills:
        context = SkillContext(skill, catalog)
        for uri, read in skill.reads.items():
            path = skill.entry.path_of(uri)
            if path not in context.on_disk:
                paths[skill.key, read.digest] = path
    return paths


def _explain(
    catalog: Catalog, items: Sequence[MissingItem], traits: Sequence[Trait]
) -> Iterator[tuple[_Key, Cause]]:
    """Explain skills or files by the server's own words, then git, their traits, and direct requests."""
    if not items:
        return
    capture = catalog.capture
    if capture.origin.archive:
        traits = [trait for trait in traits if trait.name not in SERVER_TRAITS]
    by_trait = _trait_causes(catalog, items, traits)
    added = _added_since(capture)
    asked = [item for item in items if item.uri in capture.direct_reads]
    serves_all = bool(asked) and all(_is_served(item, capture) for item in asked)
    for item in items:
        cause = by_trait.get(item)
        if words := _server_words(item, capture):
            cause = replace(_SERVER_SAYS, proof=f"{words} {cause.proof if cause else ''}".strip())
        elif _is_served(item, capture) or serves_all:
            proof = "Requests by URI succeed, so only the listing is wrong."
            if cause:
                cause = replace(cause, proof=f"{cause.proof} {proof}")
            else:
                cause = replace(_NOT_LISTED, proof=proof, proven=not serves_all or len(asked) == len(items))
        elif added and not (cause and cause.name == "invalid-skill"):
            cause = added
        if cause:
            yield _key_of(item), cause


def _trait_causes(
    catalog: Catalog, items: Sequence[MissingItem], traits: Sequence[Trait]
) -> dict[MissingItem, Cause]:
    is_skills = items[0].served is None
    noun = "skill" if is_skills else "file"
    files = {_file_of(item): item for item in items}
    absent = {(item.local.key, item.local_uri) for item in catalog.once(_missing)}
    matched = {
        catalog.on_disk[s.key].key for s in catalog.capture.selected_skills() if s.key in catalog.on_disk
    }
    assert catalog.capture.source is not None
    listed = [
        RequestedFile(skill, uri, read)
        for skill in catalog.capture.source.skills
        for uri, read in skill.reads.items()
        if skill.key in matched and (skill.key, uri) not in absent and (uri == skill.key or not is_skills)
    ]
    causes = {}
    terms = terms_for(catalog.capture)
    lists = f"{terms.target} {terms.lists}"
    stats = ReadStats(catalog, listed)
    groups = shared_traits(list(files), traits, stats) if listed else []
    explains_all = sum(len(shared.files) for shared in groups) == len(files)
    for shared in groups:
        # Unless traits explain everything, a small group is too likely a coincidence.
        if not explains_all and len(shared.files) < 3 and shared.trait.name != "invalid-skill":
            continue
        names = [file.skill.label if is_skills else file.path for file in shared.files]
        subject = f"{count(len(names), 'missing ' + noun)} ({a_few_of(list(dict.fromkeys(names)))})"
        others = f"the {count(len(listed), noun)} that the {lists}"
        proof = f"This is true of {subject}, but not of {others}."
        if shared.value:
            proof = f"{subject} {'has' if len(names) == 1 else 'have'} {shared.value}, unlike {others}."
        if shared.trait.name == "file-types":
            proof = f"The {lists} only {_types(listed)} files, and no {_types(shared.files)}."
        elif shared.trait.name == "large-files":
            smallest = min(file.size or 0 for file in shared.files)
            largest = stats.largest_working
            proof = f"Files up to {largest:,} bytes are {terms.listed}, and none of {smallest:,} or more."
        for file in shared.files:
            outline = catalog.capture.source_notes.outlines.get(file.skill.key)
            errors = outline.errors.values() if outline and shared.trait.name == "invalid-skill" else ()
            causes[files[file]] = shared.trait.cause(" ".join([*errors, proof]), proven=False)
    return causes


def _types(files: Sequence[RequestedFile]) -> str:
    return some_of(sorted({f"`{shorten(file.suffix or file.path, 30)}`" for file in files}), 8)


def _missing(catalog: Catalog) -> list[MissingItem]:
    return missing_items(catalog.capture)


def _added_since(capture: Capture) -> Cause | None:
    """Return the cause if the server has exactly the files of a commit, which lacks all that is missing."""
    git = capture.git
    if git is None or git.serving is None or git.served_commit is None or git.serving.omitted:
        return None
    commit = git.served_commit
    target = terms_for(capture).target
    proof = f"The {target} has exactly the files of {commit.phrase}. What is missing is not in that commit."
    # The commit's files would be served too if the server only skipped the newer ones.
    is_proven = any(trace.commit and trace.commit.behind for trace in git.served.values())
    return replace(older_revision(capture, proof), proven=is_proven, commit=commit.id)


def _is_served(item: MissingItem, capture: Capture) -> bool:
    """Return whether a request by URI got the item, and not just what the server sends for any URI."""
    got = capture.direct_gets.get(item.uri)
    is_got = got and uris.canonical(string(got.result, "skill", "uri") or "") == uris.canonical(item.uri)
    if is_got and not _answers_any_uri(capture, Probe.UNKNOWN_SKILL):
        return True
    read = capture.direct_reads.get(item.uri)
    if read is None or read.digest != item.local.reads[item.local_uri].digest:
        return False
    return bool(read.size) or not _answers_any_uri(capture, Probe.UNKNOWN_FILE)


def _answers_any_uri(capture: Capture, probe: Probe) -> bool:
    reply = capture.probes.get(probe)
    return reply is not None and reply.failure is None


def _server_words(item: MissingItem, capture: Capture) -> str | None:
    """Quote the log line that names the item, or else an error that says more than "not found"."""
    path = _file_of(item).path
    folder = item.local.label.rpartition("/")[2]
    names = [f"{folder}/{path}"] if item.served else [folder, item.local.entry.name or ""]
    relative = [path, path.rpartition("/")[2]] if item.served and "." in path else []
    if lines := log_lines_naming(capture, names, relative):
        return f'Its log says "{lines[0]}".'
    read = capture.direct_reads.get(item.uri)
    answers = (
        (capture.direct_gets.get(item.uri), Probe.UNKNOWN_SKILL),
        (read.reply if read else None, Probe.UNKNOWN_FILE),
    )
    for reply, probe in answers if capture.probes else ():  # the probes show how it words "not found"
        usual = _words(_NOT_FOUND) | set(names) | _words(_error_of(capture.probes.get(probe), capture))
        error = _error_of(reply, capture)
        if reply and _words(error) - usual:
            return f'{reply.method} for it returns "{shorten(error, 200)}".'
    return None


def _error_of(reply: Reply | None, capture: Capture) -> str:
    failure = reply.failure if reply else None
    if failure is None or failure.kind is not FailureKind.ERROR or failure.code == METHOD_NOT_FOUND:
        return ""
    return " ".join(reversed(FailedRequest(failure, capture).error_text.split("\n"))).strip()


def _words(text: str) -> set[str]:
    """Return the plain words of a text, without paths, URIs and ids."""
    return set(re.findall(r"(?<![\w/.-])[a-z]{3,}(?![\w/-]|\.\w|://)", text.lower()))
