"""The relay between a host and its stdio server. It imports nothing slow before the server starts.

`process` runs the server, `pumps` copy its streams, and `tap` passes them to a recording thread that can
fail on its own. In that thread, `transcript` decides what is saved, and `journal` appends it to the file.
"""
