"""Seeded synthetic scenes with exact depth and HDR light, for training."""
