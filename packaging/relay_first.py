"""Runs in the bundle before PyInstaller's own hooks, which load Qt and add to the environment."""

import sys

if sys.argv[1:2] == ["relay"] and "--" in sys.argv:  # the HTTP relay has no host waiting, and needs the hooks
    from inspector.cli.main import main

    main()
