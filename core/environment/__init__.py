"""The neutral result that every renderer is handed: its description and its assembly."""
