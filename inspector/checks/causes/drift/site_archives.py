"""Why a site's archive does not match the digest in its index."""

from inspector.checks.context import SkillContext
from inspector.model.evidence.blobs import digest_of
from inspector.model.evidence.capture import Artefact
from inspector.model.results.findings import Cause

_HASH_THE_ARCHIVE = "Hash the archive file itself, after it is packed and compressed."


def explain_archive(context: SkillContext, artefact: Artefact) -> Cause:
    listed = artefact.listed_digest
    if listed == digest_of(b""):  # first, since an empty file in the archive has that digest too
        summary = "The digest was computed over no bytes at all, as before the archive was written"
        return Cause("hashed-wrong-input", summary, True, _HASH_THE_ARCHIVE, "It is the digest of no bytes.")
    if artefact.encoded_digest == listed:
        summary = "The site sends the archive with Content-Encoding, so clients decompress it before hashing"
        fix = "Serve the file as application/gzip, without a Content-Encoding header."
        return Cause("content-encoding", summary, True, fix, "Undecoded, the response has the listed digest.")
    if artefact.tar_digest == listed:
        summary = "The index has the digest of the tar file before it was compressed"
        return Cause("hashed-contents", summary, True, _HASH_THE_ARCHIVE, "Decompressed, it has that digest.")
    for uri, read in context.skill.reads.items():
        if read.digest == listed:
            summary = "The index has the digest of a file in the archive"
            proof = f"{context.paths[uri]} has the listed digest."
            return Cause("hashed-contents", summary, True, _HASH_THE_ARCHIVE, proof)
    if artefact.problem and artefact.archive and artefact.archive.mime_type == "text/html":
        summary = "The site sends a web page, such as an error or a login page, instead of the archive"
        fix = "Deploy the archive, and check the rule that answers every path with a page."
        return Cause("web-page", summary, False, fix, "The response is an HTML document.")
    if artefact.problem and not context.entry.rows:
        fix = "Upload the archive again, as a binary file, and rebuild the index."
        return Cause("archive-replaced", "The archive was damaged or replaced", False, fix, artefact.problem)
    summary = "The archive was packed again after the index was built"
    fix = "Pack once, hash that file, and deploy it together with the index."
    proof = "It unpacks. Even with the same files, packing again changes timestamps and so the digest."
    return Cause("archive-rebuilt", summary, False, fix, proof)
