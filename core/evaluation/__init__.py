"""Measuring a panorama model as the paper's supplement does. A normal run never imports it."""
