"""The relay between a host and its HTTP server: a proxy on loopback for one URL.

`listener` serves the host, and `guard` decides which requests it accepts. `connections` assigns each request
to a connection, and `writer` runs the recording thread. There, `bodies` finds the messages in a response, and
`transcript` records them by the rules of the stdio relay.
"""
