"""Cameras, the sphere of directions, and meshes."""
