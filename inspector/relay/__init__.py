"""The relay between a host and its stdio server. It imports nothing slow before the server starts.

`process` runs the server, `pumps` copies its streams, and `tap` passes them to a recording thread, whose
failure stops nothing else. There, `transcript` decides what is saved, and `journal` appends it to the file.
"""
