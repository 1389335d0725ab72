"""Objects to stand in the photo: reference probes, or the artist's own model."""

from .models import add_model
from .placing import world_points
from .probes import add_probes

__all__ = ["add_model", "add_probes", "world_points"]
