"""The fix for each kind of loss in a host, with the names of the rules that already report that loss."""

from inspector.model.evidence.capture import MODERN_REVISION
from inspector.model.results.result import LossFix

SCHEMA = LossFix(
    "Send the field with the type that the schema requires. Leave out an optional field that has no value.",
    ("value-refused",),
)
RESPONSE = LossFix("Send only `jsonrpc`, `id` and `result`. Put anything else in the result's `_meta`.")
RESPONSE_BOM = LossFix("Encode responses as UTF-8 without a byte order mark.")
LEAVE_OUT = LossFix("Leave the field out.", SCHEMA.rules)
VERSIONS = LossFix(f"List {MODERN_REVISION} in `supportedVersions`.", SCHEMA.rules)
ANSWER = LossFix("Answer that request with a result.")
NO_INPUT = LossFix("Answer the first request with the full result, not with `input_required`.")
NO_TOOLS = LossFix(
    "With the TypeScript SDK, add `capabilities: { tools: {} }` to the options of `McpServer`. Otherwise,"
    ' declare the capability `"tools": {}`, and answer tools/list with `{"tools": []}`, plus `resultType`,'
    " `ttlMs` and `cacheScope` as in any list."
)
DECLARATION = LossFix("Declare the extension as an object, and declare the `resources` capability too.")
OFFER = LossFix(
    "Offer the same skills to every client.",
    ("client-must-declare", "eras-differ", "client-names-differ", "legacy-era-only"),
)
ERA = LossFix(
    f"Update the server's SDK to one that supports protocol {MODERN_REVISION}.", ("legacy-era-only",)
)
STARTUP = LossFix("Answer the first request sooner, and build the catalog afterwards.")
PAGES = LossFix("Put more entries on each page, and give each page a new cursor.", ("many-pages",))
REPEAT = LossFix("List each skill once, on one page.", ("entry-repeated",))
CATALOG_SIZE = LossFix("Serve fewer or smaller skills from one server.")
SKILL_SIZE = LossFix("Split the skill, or move large files out of it.", ("skill-too-large",))
SAME_NAME = LossFix("Give each skill a unique name.", ("duplicate-name", "duplicate-name-in-folder"))
IDENTICAL_COPY = LossFix("Serve only one of the identical copies.")
DYNAMIC = LossFix("List the skill's files with their digests.", ("dynamic-skill",))
FIELD = LossFix("Correct the field in the SKILL.md.", ("metadata-not-strings",))
OF_FIELD = {
    "name": LossFix("Use the folder's name as `name`, with only lower-case letters, digits and hyphens."),
    "description": LossFix(
        "Say in 1 to 1,024 characters what the skill does and when to use it. Move the rest into the body."
    ),
    "compatibility": LossFix("Write `compatibility` as a string of 1 to 500 characters, or leave it out."),
    "license": LossFix("Write `license` as one string, in quotes, or leave it out."),
    "allowed-tools": LossFix(
        "Write the tools as one string, as in `allowed-tools: Read Grep`.", ("allowed-tools-not-string",)
    ),
    "metadata": LossFix("Write `metadata` as a map, with each value a string in quotes.", FIELD.rules),
}
SKILL_NAME = LossFix("Rename the skill and its folder.", ("name-not-portable",))
FILE_NAME = LossFix("Rename the file.", ("name-not-portable", "paths-collide", "uri-refused"))
URI = LossFix(
    "Build each URI from `skill://` and a path with percent-encoded segments.",
    ("uri-not-encoded", "uri-refused"),
)
SKILL_URI = LossFix("Give the skill's folder the skill's name, and end its URI in /NAME/SKILL.md.", URI.rules)
FILE_URI = LossFix(
    "Build each file's URI from the skill's folder and a path inside it, with no `.` or `..`.", URI.rules
)
MANIFEST = LossFix("List each file of the skill once, with the digest and size of the bytes that are served.")
READ_ITEMS = LossFix("Answer a read with one item.", ("several-contents",))
READ_URI = LossFix("Return the item with exactly the URI that was requested.", ("reply-uri-respelled",))
PAYLOAD = LossFix(
    "Send either `text`, or a `blob` of standard base64 with padding and no line breaks.", ("blob-wrapped",)
)
DIRECTORY = LossFix(
    "Answer directory reads with a result that matches the schema.", ("directory-hints-missing",)
)
YAML_RULES = ("yaml-feature", "yaml-versions-disagree")
