"""The connection to a server. Each message is read exactly as it arrived, with nothing repaired or dropped.

Start at `client`. It uses `json_rpc`, which sends bytes through a transport in `process` or `http`.
The `mcp` SDK is loaded only for OAuth, by `http.oauth.sign_in`.
"""

import logging

# These libraries log what a server sent, unmasked, and Python would print that on stderr.
for _library in ("mcp", "aiohttp"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
    logging.getLogger(_library).propagate = False
