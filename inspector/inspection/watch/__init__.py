"""The watch: where it looks (`roots`, `ignoring`), what changed (`files`), and when to run (`triggers`)."""
