"""The command as a process of its own."""

from .blender import avoid_hanging_at_exit
from .cli.main import main
from .interrupts import EXIT_STATUS, exit_now, exit_soon_after_interrupt


def run() -> None:
    with exit_soon_after_interrupt():
        status = main()
    if status == EXIT_STATUS:
        exit_now()
    avoid_hanging_at_exit(status)
    raise SystemExit(status)


if __name__ == "__main__":
    run()
