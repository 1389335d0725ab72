"""Pretrained networks from the Hugging Face hub, which is asked once for each and never again."""

from pathlib import Path

from huggingface_hub import snapshot_download, try_to_load_from_cache

WEIGHTS = "model.safetensors"


def pretrained_folder(name: str) -> Path:
    """The folder of a hub model, downloaded if need be; or `name` itself if it is a folder.

    Load from this folder. Given a name, the libraries ask the hub for news at every load.
    """
    if Path(name).is_dir():
        return Path(name)
    cached = try_to_load_from_cache(name, WEIGHTS)
    if isinstance(cached, str):
        return Path(cached).parent
    return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))
