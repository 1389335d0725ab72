"""Colour, and blending pictures."""
