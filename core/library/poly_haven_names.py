"""What the interfaces need to know of Poly Haven. It imports nothing heavy."""

from pathlib import Path

CREDIT = "Powered by Poly Haven"  # their terms ask for it beside their content
SIZES = ("1k", "2k", "4k", "8k")
POLY_HAVEN_MANIFEST = "poly_haven.csv"


def holds_downloads(folder: Path) -> bool:
    return (folder / POLY_HAVEN_MANIFEST).is_file()
