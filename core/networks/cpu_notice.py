"""Telling someone who expects a GPU why PyTorch is not using one."""

import sys

import torch

from .loading import best_device


def cpu_notice() -> str:
    """Why the networks run on the CPU, and the cure. Empty if they run on a GPU."""
    if best_device().type != "cpu":
        return ""
    if sys.platform != "darwin" and not (torch.version.cuda or torch.version.hip):
        # As is the build that a plain `pip install torch` gives on Windows.
        return (
            f"Running on the CPU, as PyTorch {torch.__version__} was built without CUDA: "
            "install a CUDA build from pytorch.org"
        )
    return "Running on the CPU, as PyTorch finds no GPU that works: check the graphics driver"
