"""The room that a host has for skills in its model's context, and how it fills that room."""

import hashlib
from collections.abc import Callable, Mapping
from functools import cached_property

from inspector.model.frozen import frozen

SERVER_NAME = "server"  # assumed, since each user chooses it
XML_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"}


@frozen(kw_only=True)
class ContextBudget:
    window: int  # the tokens of the model that we assume
    free: int  # the tokens that are left for a file in a new conversation


@frozen(kw_only=True)
class CatalogBudget:
    """How a host lists skills for its model. Sizes are in UTF-16 code units, after escaping.

    It describes skills in order until one does not fit, and then names the others until one does not fit.
    """

    characters: int  # for the described skills
    built_in: int  # what its own skills take of that
    described_as: str  # a template of `server`, `name`, `description` and `uri`, with its separator
    name_characters: int  # for the skills that are only named
    named_as: str  # a template of `server` and `name`, with its separator
    spell_name: Callable[[str], str]
    escapes: Mapping[str, str]
    order: Callable[[str], bytes]  # returns the sort key of a skill's URI
    opt_out_field: str  # a skill with `true` in this field is not shown to the model

    def size_described(self, name: str, description: str, uri: str) -> int:
        return self._markup + self._size(self.spell_name(name) + description + uri)

    def size_named(self, name: str) -> int:
        return self._size(self.named_as.format(server=SERVER_NAME, name=self.spell_name(name)))

    @cached_property
    def _markup(self) -> int:
        return len(self.described_as.format(server=SERVER_NAME, name="", description="", uri=""))

    def _size(self, text: str) -> int:
        added = sum(text.count(plain) * (len(escaped) - 1) for plain, escaped in self.escapes.items())
        return len(text.encode("utf-16-le", errors="surrogatepass")) // 2 + added


def by_digest(uri: str) -> bytes:
    return hashlib.sha256(uri.encode(errors="surrogatepass")).digest()
