"""The process that runs the networks for Blender, and Blender's side of it."""
