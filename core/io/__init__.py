"""Writing and reading our own files."""
