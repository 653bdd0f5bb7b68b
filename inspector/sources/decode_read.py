"""Extracts a file's bytes from the result of `resources/read`."""

import base64
from dataclasses import replace

from inspector.model import uris
from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.replies import Failure, FailureKind, Read, ReadProblem, Reply
from inspector.model.values import Json, items, length_note, member, string


def read_of(reply: Reply, blobs: Blobs) -> Read:
    """Store the file's bytes in `blobs`, and return the read with its digest or its problem."""
    if reply.failure:
        return Read(reply)
    contents = items(reply.result, "contents")
    kept = reply
    if contents:
        result = {**reply.result, "contents": list(map(_elided, contents))}
        kept = Reply(reply.method, reply.params, result, None, reply.exchange)  # `replace` is slow
    if member(reply.result, "resultType") == "input_required":
        return Read(kept, problem=ReadProblem.INPUT_REQUIRED)
    if not contents:
        return Read(kept, problem=ReadProblem.NO_CONTENTS)
    item = _item_for(reply.params["uri"], contents)
    if item is None:
        return Read(kept, problem=ReadProblem.OTHER_URI)

    text = string(item, "text")
    content = _bytes_of(text, string(item, "blob"))
    mime_type = string(item, "mimeType")
    as_blob = text is None
    if isinstance(content, ReadProblem):
        return Read(kept, as_blob=as_blob, mime_type=mime_type, problem=content)
    try:
        return Read(kept, blobs.put(content), len(content), as_blob, mime_type)
    except OSError as error:
        message = f"The file could not be saved in the temporary folder: {error.strerror}."
        next_step = "Free some space, or point TMPDIR at a larger disk."
        return Read(replace(kept, failure=Failure(FailureKind.LIMIT, message, next_step=next_step)))


def read_of_prompt(reply: Reply, blobs: Blobs) -> Read:
    """Return the result of `prompts/get` as the read of one file, which has the text of all its messages."""
    if reply.failure:
        return Read(reply)
    parts = (member(message, "content") for message in items(reply.result, "messages"))
    text = "\n\n".join(
        filter(None, (string(part, "text") or string(part, "resource", "text") for part in parts))
    )
    as_file = {"contents": [{"uri": "", "text": text, "mimeType": "text/markdown"}]}
    read = read_of(replace(reply, params={"uri": ""}, result=as_file), blobs)
    kept = replace(read.reply, params=reply.params, result={"messages": length_note(len(text))})
    return replace(read, reply=kept)


def _item_for(uri: str, contents: list[Json]) -> Json:
    for item in contents:
        if member(item, "uri") == uri:
            return item
    for item in contents:
        name = string(item, "uri")
        if name and uris.canonical(name) == uris.canonical(uri):
            return item
    return None


def _bytes_of(text: str | None, blob: str | None) -> bytes | ReadProblem:
    payloads = []
    try:
        if text is not None:
            payloads.append(text.encode())
        if blob is not None:
            # Decoders skip the line breaks of MIME's base64, so hosts see the same bytes.
            payloads.append(base64.b64decode(blob.replace("\r", "").replace("\n", ""), validate=True))
    except UnicodeEncodeError:
        return ReadProblem.BAD_TEXT
    except ValueError:
        return ReadProblem.BAD_BASE64
    if not payloads:
        return ReadProblem.NO_PAYLOAD
    if payloads[0] != payloads[-1]:
        return ReadProblem.TWO_PAYLOADS
    return payloads[0]


def _elided(item: Json) -> Json:
    """Return a content item with its payload replaced by a note of its length."""
    if not isinstance(item, dict):
        return item
    elided = item.copy()
    for key in ("text", "blob"):
        payload = item.get(key)
        if payload and isinstance(payload, str):
            elided[key] = length_note(len(payload))
    return elided
