"""A run's losses: one JSON line for each checkpoint, and a picture of them all."""

import json
from pathlib import Path

from ..io.files import atomic

WIDTH, HEIGHT = 480, 90  # of one curve's panel
TITLE_HEIGHT = 18
MARGIN = 8
SHORTEST_MINUTES = 0.1
COUNTERS = ("steps", "minutes")


def _panel(name: str, points: list[tuple[float, float]], top: int) -> str:
    minutes, values = zip(*points, strict=True)
    low, high = min(values), max(values)
    end = max(minutes[-1], SHORTEST_MINUTES)
    bottom = top + HEIGHT - MARGIN
    rise = (HEIGHT - TITLE_HEIGHT - 2 * MARGIN) / (high - low or 1)
    line = " ".join(f"{WIDTH * x / end:.1f},{bottom - rise * (y - low):.1f}" for x, y in points)
    title = f"{name}: {low:g} to {high:g}; {values[-1]:g} at {minutes[-1]:g} minutes"
    return (
        f'<text x="4" y="{top + TITLE_HEIGHT}">{title}</text>'
        f'<polyline points="{line}" fill="none" stroke="teal"/>'
    )


def record(path: Path, row: dict[str, float]) -> None:
    """Add a row to the .jsonl file at `path`, and draw the .svg beside it."""
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    rows = [*map(json.loads, lines), row]
    panels = [
        _panel(name, [(r["minutes"], r[name]) for r in rows if name in r], index * HEIGHT)
        for index, name in enumerate(name for name in row if name not in COUNTERS)
    ]
    size = (
        f'width="{WIDTH}" height="{HEIGHT * len(panels)}" font-family="sans-serif" font-size="13"'
    )
    picture = f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{"".join(panels)}</svg>'
    for target, text in ((path, map(json.dumps, rows)), (path.with_suffix(".svg"), [picture])):
        with atomic(target) as draft:
            draft.write_text("\n".join(text) + "\n", encoding="utf-8")
