"""A study as one HTML page, with its pictures inside it."""

import base64
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from html import escape
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

from ..arrays import Array
from ..imaging.colour import auto_exposure, to_bytes
from ..io.files import atomic
from .observer import FEATURE_NETWORK, HEIGHT
from .study import FIELDS, TOP, Edit, Study

STYLE = """
body {font: 15px system-ui, sans-serif; margin: 2em auto; max-width: 1400px; padding: 0 1em}
table {border-collapse: collapse; margin: 1em 0} img {max-width: 100%; max-height: 170px}
th, td {border: 1px solid #ccc; padding: 4px 8px; text-align: center}
"""
SETTINGS = {False: "outdoor", True: "indoor"}
NEIGHBOURS = 3
NEIGHBOUR_ROWS = 8
Cell = str | Array  # text, or a picture in linear light


def _cell(content: Cell) -> str:
    if isinstance(content, str):
        return escape(content)
    Image.fromarray(to_bytes(content)).save(file := io.BytesIO(), "JPEG", quality=85)
    return f'<img alt="" src="data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}">'


def _tag(name: str, content: Cell) -> str:
    return f"<{name}>{_cell(content)}</{name}>"


def _table(heads: Iterable[str], rows: Iterable[Iterable[Cell]]) -> str:
    lines = ["".join(_tag("th", head) for head in heads)]
    lines += ["".join(_tag("td", cell) for cell in row) for row in rows]
    return "<table>" + "\n".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _realism(study: Study) -> Iterator[str]:
    results = {name: study.realism(name) for name in FIELDS}
    methods = list(results["mixed"].distances)
    yield _tag("h2", "Field of view extrapolation")
    yield _tag(
        "p",
        f"Five views outside each plate, {study.headings} plates from each of {len(study.scenes)} "
        f"panoramas. Features: {FEATURE_NETWORK}. Lower is better. Small sets inflate FID. "
        "The small-data preset trains against these features too, so they flatter it.",
    )
    yield _table(
        ["Plates", *(f"{measure}, {m}" for m in methods for measure in ("FID", "KID"))],
        (
            [name, *(f"{x:.4g}" for m in methods for x in r.distances[m])]
            for name, r in results.items()
        ),
    )
    yield _table(
        ["Plates", "File", "Plate", *methods, "Truth"],
        (
            [name, case.entry.path.name, case.shot.plate.linear(), *made.values(), case.truth]
            for name, result in results.items()
            for case, made in result.examples
        ),
    )


def _share(edits: Iterable[Edit], method: str = "ours") -> str:
    return f"{np.mean([edit.successes[method] for edit in edits]):.0%}"


def _editing(study: Study) -> Iterator[str]:
    yield _tag("h2", "Editing")
    if not (edits := list(study.edits())):
        yield _tag("p", "The model and the training panoramas have no label in common.")
        return
    yield _tag(
        "p",
        f"An edit succeeds if a classifier fitted to the training panoramas ranks its label in the "
        f"top {TOP} of {len(study.observer.labels)}. Ours: {_share(edits)}. InterfaceGAN, which "
        f"moves the latent and not the guide: {_share(edits, 'InterfaceGAN')}.",
    )
    indoors = {case.entry: study.is_indoors(case.truth) for case in study.cases}
    targets = {label: study.label_is_indoors(label) for label in study.labels}
    for source, target in product(SETTINGS, SETTINGS):
        labels = [name for name in targets if targets[name] == target]
        cells = defaultdict(list)
        for edit in (edit for edit in edits if indoors[edit.case.entry] == source):
            for own in ("all", *edit.case.entry.labels):
                cells[own].append(edit)
        if labels and cells:
            yield _tag("h3", f"{SETTINGS[source]} plates to {SETTINGS[target]} labels")
            yield _table(
                ["The plate's label (plates)", *labels],
                (
                    [f"{own} ({len(row) // len(targets)})"]
                    + [_share(edit for edit in row if edit.label == label) for label in labels]
                    for own, row in cells.items()
                ),
            )
    yield _tag("h3", "Ours and InterfaceGAN")
    shown = [edit for edit in edits if edit.pictures]
    yield _table(["Label", *shown[0].pictures], ([e.label, *e.pictures.values()] for e in shown))


def _neighbours(study: Study) -> Iterator[str]:
    rows = []
    for case in study.cases[:NEIGHBOUR_ROWS]:
        row: list[Cell] = [made := case.shot.panorama.radiance()]
        for entry in study.observer.nearest(made, NEIGHBOURS):
            row += [(picture := entry.read(HEIGHT)) * auto_exposure(picture), entry.path.name]
        rows.append(row)
    yield _tag("h2", "Nearest training panoramas")
    yield _table(["Made", *["Neighbour", "File"] * (len(rows[0]) // 2)], rows)


def write_report(study: Study, folder: Path) -> Path:
    title = f"Evaluation of {study.options.model or 'the shipped model'}"
    with atomic(path := folder / "index.html") as draft, draft.open("w", encoding="utf-8") as page:
        print('<!doctype html><html lang="en"><meta charset="utf-8">', file=page)
        print(_tag("title", title), f"<style>{STYLE}</style>", _tag("h1", title), file=page)
        for section in (_realism, _editing, _neighbours):
            print(*section(study), sep="\n", file=page)
    return path
