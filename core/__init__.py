"""The engine. It never imports bpy."""
