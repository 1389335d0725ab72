"""Field of view extrapolation with a guided co-modulated GAN."""
