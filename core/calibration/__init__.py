"""Field of view, pitch and roll from one picture."""
