"""The camera through a clip: corners are followed, and one camera is fitted to them."""
