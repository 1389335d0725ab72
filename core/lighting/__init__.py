"""The key light."""
