"""A server's connection settings: saved, recent, masked, and with their variables expanded."""
