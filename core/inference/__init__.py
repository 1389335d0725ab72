"""Running the networks, and the backbone's features."""
