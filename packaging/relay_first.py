"""Runs in the bundle before PyInstaller's own hooks, which load Qt and add to the environment."""

import sys

if sys.argv[1:2] == ["relay"]:
    from inspector.cli.main import main

    main()
