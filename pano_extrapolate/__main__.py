"""The command as a process of its own."""

from .blender import avoid_hanging_at_exit
from .cli.main import main


def run() -> None:
    status = main()
    avoid_hanging_at_exit(status)
    raise SystemExit(status)


if __name__ == "__main__":
    run()
