"""The sources of captures: servers, folders, git commits, saved listings and recordings."""
