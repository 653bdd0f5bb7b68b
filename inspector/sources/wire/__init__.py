"""Talking to a server. Each message is read as the bytes that it came in, with nothing repaired or dropped.

`client` is the way in. It speaks through `json_rpc`, whose bytes `stdio`, `http` or `sse` carries.
The `mcp` SDK is loaded only for OAuth, by `sign_in`.
"""
