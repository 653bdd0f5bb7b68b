"""Icons, templates, schemas and the demo's skills."""
