"""Pano Extrapolate: one photo in, a 360° HDR environment and a composite out."""

from pathlib import Path

# In a checkout and in the extension, core/, operators/ and panels/ lie beside this folder.
# In a wheel they lie inside it. Either way they are imported as its subpackages.
_ROOT = Path(__file__).resolve().parent.parent
if (_ROOT / "blender_manifest.toml").exists():
    __path__.append(str(_ROOT))
