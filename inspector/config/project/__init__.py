"""The project file, `skills-inspector.toml`, and its baseline."""
