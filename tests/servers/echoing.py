"""Make a scripted server repeat a text in every place where a server can put one."""

import base64

from tests.servers.scripted import RpcError, skill_md


def echo_everywhere(server, text, padding=0):
    """`padding` moves the text across the places where a message is cut short."""
    padded = "x" * padding + " " + text
    in_name = "".join(text.split()).replace("/", "%2F")
    for name in ("told", "listed", "named", "broken", "drifting"):
        server.files[f"{name}/SKILL.md"] = skill_md(name)
    server.files["told/SKILL.md"] = skill_md("told", f"Use {padded}\n\n[link](./{in_name}.md)\n")
    server.files["told/key.bin"] = b"\xff" * (padding % 3 + 1) + text.encode()
    server.files[f"named/{in_name}.md"] = b"x"
    server.files["drifting/notes.md"] = f"old\r\n{padded}\r\n".encode()
    server.served["drifting/notes.md"] = f"old\n{padded}\n".encode()
    server.frontmatter["listed"] = {"name": "listed", "description": padded, "metadata": {text: [padded]}}
    server.files["broken/refused.md"] = b"x"
    server.files["broken/wrapped.bin"] = b"\xff" * padding + text.encode()
    server.instructions = padded
    server.capabilities["extensions"]["io.modelcontextprotocol/skills"]["note"] = padded

    def read(params):
        if params["uri"].endswith("refused.md"):
            return RpcError(-32603, "y" * 1900 + padded, {text: padded})
        if params["uri"].endswith("wrapped.bin"):
            blob = base64.encodebytes(server.files["broken/wrapped.bin"]).decode()
            return {"contents": [{"uri": params["uri"], "blob": blob}], "resultType": padded}
        return None

    server.answer("resources/read", read)
    return server
