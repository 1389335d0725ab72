"""Pretrained networks from the Hugging Face hub, which is asked once for each and never again."""

from pathlib import Path

from huggingface_hub import constants, snapshot_download, try_to_load_from_cache

WEIGHTS = "model.safetensors"
LONGEST_WAIT = 86_400  # seconds. The hub's HTTP client overflows on a timeout of over 24 days.


def pretrained_folder(name: str) -> Path:
    """The folder of a hub model, downloaded if need be; or `name` itself if it is a folder.

    Load from this folder. Given a name, the libraries ask the hub for news at every load.
    """
    if Path(name).is_dir():
        return Path(name)
    cached = try_to_load_from_cache(name, WEIGHTS)
    if isinstance(cached, str):
        return Path(cached).parent
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
    return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))
