"""The `pano-extrapolate` command."""
