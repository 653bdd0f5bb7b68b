"""Everything that is saved on disk: snapshots, history, copies of skills, recordings and logs."""
