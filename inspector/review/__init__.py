"""Lists what someone should see before approving a skill. Nothing here passes or fails it."""
