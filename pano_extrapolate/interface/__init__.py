"""The state behind the panel: settings, preferences, live updates and jobs."""
