"""Depth, its fusion on the sphere, and the mesh."""
