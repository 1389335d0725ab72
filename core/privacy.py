"""Nothing leaves the machine. Some of our libraries report on their use unless told not to."""

import os
import sys

# Each library reads its switch once, as it is imported.
SWITCHES = {
    "ORT_DISABLE_TELEMETRY": "1",  # ONNX Runtime's device ID and event uploads
    "HF_HUB_DISABLE_TELEMETRY": "1",  # the hub client's, its Xet downloader's and transformers'
    "DISABLE_SAFETENSORS_CONVERSION": "1",  # transformers would ask a server to convert a model
}


def switch_off_telemetry() -> None:
    """For this process, and for those that it starts."""
    os.environ.update(SWITCHES)
    # A program that uses our API may have imported them first.
    if hub_settings := sys.modules.get("huggingface_hub.constants"):
        vars(hub_settings)["HF_HUB_DISABLE_TELEMETRY"] = True
    if onnxruntime := sys.modules.get("onnxruntime"):
        onnxruntime.disable_telemetry_events()
