"""A relay's recording as a target.

`reader` follows the file, `lines` parses it, `connection` pairs requests with their responses, and
`evidence` and `skills` build a capture for each connection.
"""
