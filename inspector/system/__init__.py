"""The code that differs between operating systems: finding, starting and stopping programs.

This file imports nothing, since the relay loads `bundle` and `shell_helper` before it starts its server.
"""
