"""Fetching Depth Anything V2 Small (Apache 2.0) as ONNX. It runs only when the user asks for it."""

from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

from ..errors import PanoError
from ..io.files import atomic, digest

NETWORK = "depth_anything_v2_small"
URL = "https://huggingface.co/onnx-community/depth-anything-v2-small/resolve/main/onnx/model.onnx"
SHA256 = "afb6a5c28f3b6bf1618c6e43f02073ef9dfdc70e937502d51603e57b0a1df10c"
USUAL_BYTES = 99_000_000
MOST_BYTES = 2 * USUAL_BYTES
CHUNK_BYTES = 1 << 20
TIMEOUT_SECONDS = 30


def model_path(folder: Path) -> Path:
    return folder / f"{NETWORK}.onnx"


def _chunks(url: str) -> Iterator[bytes]:
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            while chunk := response.read(CHUNK_BYTES):
                yield chunk
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise PanoError(f"{urlsplit(url).netloc} did not send the depth model: {cause}") from error


def download_depth_model(folder: Path) -> Iterator[tuple[float, str]]:
    """Yields the share done, and what it is at. The folder then serves as `depth_model`."""
    path = model_path(folder)
    if path.exists() and digest(path) == SHA256:
        return
    with atomic(path) as draft:
        with draft.open("wb") as file:
            for chunk in _chunks(URL):
                file.write(chunk)
                if file.tell() > MOST_BYTES:
                    break
                yield min(file.tell() / USUAL_BYTES, 1), "Downloading the depth model"
        if digest(draft) != SHA256:
            raise PanoError("the depth model did not match its checksum, and was not kept")
