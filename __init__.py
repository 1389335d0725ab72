"""The extension's entry points."""


def register() -> None:
    from .pano_extrapolate import addon

    addon.register()


def unregister() -> None:
    from .pano_extrapolate import addon

    addon.unregister()
