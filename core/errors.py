"""The exceptions that users are meant to read."""


class PanoError(Exception):
    """A fault in the input or the set-up, as one line that names the cause."""


class UsageError(PanoError):
    """A request that no plate could satisfy."""
