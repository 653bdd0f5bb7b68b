"""A relay's recording as a target.

`reader` follows the file, `lines` parses it, `connection` pairs requests with their answers, and `evidence`
and `skills` make a capture of each connection.
"""
