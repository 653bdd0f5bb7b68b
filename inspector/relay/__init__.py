"""Stands between a host and its stdio server. Nothing that is slow to import loads before the server starts.

`process` runs the server, `pumps` move its bytes, and `tap` hands copies to a thread that may fail alone.
There, `transcript` decides what is kept, and `journal` appends it to the file.
"""
