"""Changing the JSON of a binary glTF file."""

import json
import struct
from pathlib import Path

# The file's magic, version and length; then the length and the kind of its first chunk, the JSON.
HEADER = struct.Struct("<4sIII4s")
CHUNK_ALIGNMENT = 4


def scale_scene(path: Path, name: str, factor: float) -> None:
    """Put the whole scene under one new node that scales it."""
    content = path.read_bytes()
    magic, version, _, length, kind = HEADER.unpack_from(content)
    record = json.loads(content[HEADER.size :][:length])
    rest = content[HEADER.size + length :]
    (scene,) = record["scenes"]
    record["nodes"].append({"name": name, "scale": [factor] * 3, "children": scene["nodes"]})
    scene["nodes"] = [len(record["nodes"]) - 1]
    text = json.dumps(record).encode()
    text += b" " * (-len(text) % CHUNK_ALIGNMENT)
    total = HEADER.size + len(text) + len(rest)
    path.write_bytes(HEADER.pack(magic, version, total, len(text), kind) + text + rest)
