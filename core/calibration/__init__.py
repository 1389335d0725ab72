"""Field of view, pitch, roll and lens shift from one picture."""
