"""The PNG chunks that declare colour, which no library here both reads and writes at 16 bits."""

import io
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import cv2
from numpy.typing import NDArray

from .files import atomic

SIGNATURE = b"\x89PNG\r\n\x1a\n"
CHUNK_HEAD = struct.Struct(">I4s")  # the data's length, and the chunk's kind
CHECKSUM_BYTES = 4
HEADER_END = 33  # the signature and the IHDR chunk


def read_chunks(file: BinaryIO) -> dict[bytes, bytes]:
    """Every chunk but the pixels, by kind."""
    chunks = {}
    file.seek(len(SIGNATURE))
    while b"IEND" not in chunks and len(head := file.read(CHUNK_HEAD.size)) == CHUNK_HEAD.size:
        length, kind = CHUNK_HEAD.unpack(head)
        if kind == b"IDAT":
            file.seek(length, io.SEEK_CUR)
        else:
            chunks[kind] = file.read(length)
        file.seek(CHECKSUM_BYTES, io.SEEK_CUR)
    return chunks


def write_png(path: Path, codes: NDArray[Any], chunks: Mapping[bytes, bytes] | None = None) -> None:
    """Write 8-bit or 16-bit RGB or RGBA, with these chunks and no others."""
    order = cv2.COLOR_RGB2BGR if codes.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
    content = cv2.imencode(".png", cv2.cvtColor(codes, order))[1].data
    with atomic(path) as draft, draft.open("wb") as file:
        file.write(content[:HEADER_END])
        for kind, data in (chunks or {}).items():
            checksum = zlib.crc32(kind + data).to_bytes(CHECKSUM_BYTES)
            file.write(CHUNK_HEAD.pack(len(data), kind) + data + checksum)
        file.write(content[HEADER_END:])
