"""The engine's messages, as Blender's interface shows them."""

import re

FLAGS = re.compile(r" \(--[^)]*\)")


def without_flags(message: object) -> str:
    """A message names the command line's flags in brackets, which mean nothing here."""
    return FLAGS.sub("", str(message))
