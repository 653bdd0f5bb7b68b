"""The engine behind both front ends. They send commands to a `Session`, and draw its states."""
