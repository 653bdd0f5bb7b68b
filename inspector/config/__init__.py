"""What users configure: the project file, saved servers, and other clients' configs."""
