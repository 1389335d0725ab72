"""Training. A normal run never imports it."""
