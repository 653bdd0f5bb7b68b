"""Opens an archive that the user chose, in which the skills may be anywhere among other files."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from inspector.content import frontmatter
from inspector.model import limits, uris
from inspector.model.errors import InputError
from inspector.model.evidence.archives import LINK_ESCAPES, PATH_ESCAPES, ArchiveKind
from inspector.model.evidence.blobs import Blobs, digest_of
from inspector.model.evidence.capture import LINK_LEADS_OUT, Capture, Depth
from inspector.model.evidence.skipped_files import Omissions, folders_above
from inspector.model.values import string
from inspector.sources.archives.tree import ArchiveTree
from inspector.sources.folder import NEVER_SKILL_CONTENT, scan_folder

# The folder that npm, a source distribution or a download from GitHub puts around everything.
_WRAPPER = re.compile(r"package|.+-(main|master|v?\d+\.\d.*|[0-9a-f]{7,40})")


def open_package(path: Path, depth: Depth, blobs: Blobs, checkpoint: Callable[[], None]) -> Capture:
    """Read the skills in a zip or tar file. Raise `InputError` if it is damaged or over a limit."""
    try:
        with path.open("rb") as file:
            tree = ArchiveTree(file, path.stem, checkpoint)
            _refuse_image(tree)
            top = _own_folder(tree)
            # A scan enters no tool folder, so it can only start inside one of them.
            nearest = min(sorted(map(_tool_folder, tree.roots)), key=len, default=())
            tree.roots = {root for root in tree.roots if _tool_folder(root) == nearest}
            capture = scan_folder(tree, top, path.name, depth, blobs, checkpoint, start=_start(tree, top))
    except InputError as error:
        raise InputError(f"Cannot open {path}. {error}") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    scanned = {item.path for item in capture.left_out}
    unsearched = list(tree.unsearched())
    links_out = {item.path for item in unsearched if item.reason == LINK_ESCAPES}
    others = [item for item in (*tree.left_out, *unsearched) if item.path not in scanned]
    # What is outside every skill does not matter, unless it escapes or would be a skill itself.
    outside = set(Omissions(replace(capture, left_out=tuple(others))).outside_skills)
    for number, item in enumerate(others):
        if item in outside and item.reason != PATH_ESCAPES and not item.path.endswith(uris.SKILL_FILE):
            others[number] = replace(item, unreadable=False)
    origin = replace(capture.origin, address=str(path), archive=tree.kind)
    for item in capture.left_out:
        leads_out = item.reason == LINK_LEADS_OUT or item.path in links_out
        others.append(replace(item, reason=LINK_ESCAPES) if leads_out else item)
    return replace(capture, origin=origin, left_out=tuple(others))


@lru_cache(maxsize=4)
def stamps_in_package(path: Path, names: frozenset[str], _modified: int) -> dict[str, tuple[str, int]]:
    """Return the digest and size of each named file that can be read. A run asks several times."""
    stamps = {}
    above = {folder for name in names for folder in folders_above(name + "/")}
    with contextlib.suppress(InputError, OSError), path.open("rb") as file:
        tree = ArchiveTree(file, path.stem, lambda: None)
        waiting = [(_own_folder(tree), "")]
        while waiting:  # in the archive's order, since a compressed tar restarts to go back
            entry, name = waiting.pop()
            if name[:-1] in names and tree.is_file(entry) and tree.size(entry) <= limits.MESSAGE_BYTES:
                content = tree.read(entry)
                stamps[name[:-1]] = digest_of(content), len(content)
            elif name in above:
                waiting += [(each, f"{name}{each.name}/") for each in reversed(tree.all_children(entry))]
    return stamps


def _refuse_image(tree: ArchiveTree) -> None:
    names = {child.name for child in tree.all_children(tree.top)}
    has_layers = any(tree.exists(tree.top / name / "layer.tar") for name in names)
    if tree.kind is not ArchiveKind.CONTAINER and not tree.roots and ("oci-layout" in names or has_layers):
        raise InputError(
            "It is a container image, as from `docker save`, whose files are in layers. Export its file"
            " system instead: `docker export $(docker create IMAGE) -o app.tar`."
        )


def _own_folder(tree: ArchiveTree) -> Path:
    """Return the folder to scan. A skill without a folder of its own gets one with its name."""
    children = [child for child in tree.all_children(tree.top) if child.name != "__MACOSX"]  # from Finder
    folder = tree.top
    if len(children) == 1 and _WRAPPER.fullmatch(children[0].name):
        folder = children[0]
    try:
        content = tree.read(folder / uris.SKILL_FILE)
    except OSError:
        return tree.top
    name = string(frontmatter.parse(content).fields, "name")
    if folder == tree.top or name != folder.name:
        tree.move_top(folder, name or tree.top.name)
    return tree.top


def _tool_folder(root: tuple[str, ...]) -> tuple[str, ...]:
    """Return the path of the innermost folder, such as node_modules, that a skill is installed in."""
    while root and root[-1] not in NEVER_SKILL_CONTENT:
        root = root[:-1]
    return root


def _start(tree: ArchiveTree, top: Path) -> Path:
    """Return the folder that has all the skills, so that their URIs lack the package's prefix."""
    if not tree.roots or () in tree.roots:
        return top
    first, last = min(root[:-1] for root in tree.roots), max(root[:-1] for root in tree.roots)
    while last[: len(first)] != first:
        first = first[:-1]
    folders = [top.joinpath(*first[:end]) for end in reversed(range(len(first) + 1))]
    for folder in folders:
        if folder.name == "skills":
            return folder.parent if folder != top and tree.is_file(folder.parent / "plugin.json") else folder
    return folders[0]
