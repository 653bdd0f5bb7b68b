"""For each kind of loss, the fix and the warnings that already tell of it."""

from inspector.model.evidence.capture import MODERN_REVISION
from inspector.model.results.result import Remedy

SHAPE = Remedy(
    "Send the field with the type that the schema names. Leave out an optional one that has no value.",
    ("value-refused",),
)
RESPONSE = Remedy("Send only `jsonrpc`, `id` and `result`. Put anything else in the result's `_meta`.")
ANSWER = Remedy("Answer that request with a result.")
NO_INPUT = Remedy("Answer the first request with the full result, not with `input_required`.")
UNKNOWN_METHOD = Remedy("Answer a method that the server does not have with the error -32601.")
DECLARATION = Remedy("Declare the extension as an object, and the `resources` capability beside it.")
OFFER = Remedy(
    "Offer the same skills to every client.",
    ("client-must-declare", "eras-differ", "client-names-differ", "legacy-era-only"),
)
ERA = Remedy(f"Update the server's SDK to one that speaks {MODERN_REVISION}.", ("legacy-era-only",))
STARTUP = Remedy("Answer the first request sooner, and build the catalog afterwards.")
PAGES = Remedy("Put more entries on each page, and give each page a new cursor.", ("many-pages",))
REPEAT = Remedy("List each skill once, on one page.", ("entry-repeated",))
CATALOG_SIZE = Remedy("Serve fewer or smaller skills from one server.")
SKILL_SIZE = Remedy("Split the skill, or take large files out of it.", ("skill-too-large",))
SAME_NAME = Remedy("Give each skill a name of its own.", ("duplicate-name",))
DYNAMIC = Remedy("List the skill's files with their digests.", ("dynamic-skill",))
FIELD = Remedy("Correct the field in the SKILL.md.", ("metadata-not-strings",))
SKILL_NAME = Remedy("Rename the skill and its folder.", ("name-not-portable",))
FILE_NAME = Remedy("Rename the file.", ("name-not-portable", "paths-collide", "uri-refused"))
URI = Remedy(
    "Build each URI as `skill://` and a path whose segments are percent-encoded.",
    ("uri-not-encoded", "uri-refused"),
)
MANIFEST = Remedy("List each file of the skill once, with the digest and size of the bytes that are served.")
READ_ITEMS = Remedy("Answer a read with one item.", ("several-contents",))
READ_URI = Remedy("Give the item the very URI that was asked for.", ("reply-uri-respelled",))
PAYLOAD = Remedy(
    "Send either `text`, or a `blob` of standard base64 with padding and no line breaks.", ("blob-wrapped",)
)
DIRECTORY = Remedy("Answer directory reads as the schema says.", ("directory-hints-missing",))
YAML_RULES = ("yaml-feature", "yaml-versions-disagree")
