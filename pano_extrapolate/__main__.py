"""The command as a process of its own."""

from .blender import avoid_hanging_at_exit
from .cli.main import main
from .interrupts import exit_soon_after_interrupt


def run() -> None:
    with exit_soon_after_interrupt():
        status = main()
    avoid_hanging_at_exit(status)
    raise SystemExit(status)


if __name__ == "__main__":
    run()
