"""The files in a results folder."""
