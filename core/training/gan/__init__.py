"""Training the panorama generator."""
