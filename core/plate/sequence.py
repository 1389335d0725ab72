"""Numbered pictures as a clip. `name_####.png` stands for `name_0001.png` and the rest."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import PanoError
from ..options import FRAME
from .clip import Clip, frames_named
from .failures import causes_named
from .stored import Stored

PATTERN = re.compile(r"(?P<before>.*?)(?P<digits>#+)(?P<after>[^#]*)", re.DOTALL)
LAST_NUMBER = re.compile(r"[0-9]+(?=[^0-9]*$)")


def is_sequence(path: Path) -> bool:
    """A file whose name really has a # is just that file."""
    return "#" in path.name and not path.exists()


def plain_stem(path: Path) -> str:
    """`shot` for `shot.mp4` and for `shot_####.png`. A sequence with no name has its folder's."""
    if not is_sequence(path):
        return path.stem
    return re.sub(r"[-_. ]*#+", "", path.stem).lstrip("-_. ") or path.absolute().parent.name


def pattern_of(frame: Path) -> Path:
    """The name of the sequence that a numbered file is in."""
    stem = LAST_NUMBER.sub(lambda digits: "#" * len(digits[0]), frame.stem)
    return frame.with_stem(stem)


def numbered_files(pattern: Path) -> dict[int, Path]:
    """By rising number. A number may outgrow its padding."""
    parts = PATTERN.fullmatch(pattern.name)
    assert parts
    name = re.compile(f"{re.escape(parts['before'])}([0-9]+){re.escape(parts['after'])}")
    width = len(parts["digits"])
    files = {}
    for path in pattern.parent.iterdir():
        if (match := name.fullmatch(path.name)) and match[1] == f"{int(match[1]):0{width}}":
            files[int(match[1])] = path
    if not files:
        raise PanoError("no file has that name, with a digit for each #")
    return dict(sorted(files.items()))


@dataclass(frozen=True)
class NumberedPictures(Clip):
    files: Mapping[int, Path]
    decode: Callable[[Path], Stored]

    @classmethod
    def open(
        cls, pattern: Path, frames: Sequence[float] | None, decode: Callable[[Path], Stored]
    ) -> "NumberedPictures":
        files = numbered_files(pattern)
        if re.search("[0-9]", pattern.stem.rpartition("#")[2]):
            raise PanoError("Blender plays a name's last number: put the frame's number last")
        if max(files) > FRAME[1]:
            raise PanoError(f"Blender's frames end at {FRAME[1]}: number the files lower")
        whole = range(min(files), max(files) + 1)
        clip = cls(pattern, whole, whole, None, files, decode).trimmed(frames)
        if missing := [number for number in clip.numbers if number not in files]:
            end = min(number for number in files if number > missing[0]) - 1
            raise PanoError(f"it has no file for {frames_named(missing[0], end)}")
        return clip

    def file_of(self, number: int) -> Path:
        return self.files[number]

    def stored(self, numbers: Sequence[int]) -> Iterator[Stored]:
        size = None
        for number in numbers:
            with causes_named(self.files[number]):
                frame = self.decode(self.files[number])
                size = size or frame.pixels.shape[:2]
                if frame.pixels.shape[:2] != size:
                    raise PanoError("its size is not that of the frames before it")
            yield frame
