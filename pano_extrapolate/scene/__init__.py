"""Blender scene building, through the data API."""
