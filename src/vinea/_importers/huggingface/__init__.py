"""Hugging Face checkpoints: loading them, and choosing their example inputs and dims."""

from vinea._importers.huggingface.generation import generation_inputs
from vinea._importers.huggingface.inputs import Inputs
from vinea._importers.huggingface.loading import load_model, model_name
from vinea._importers.huggingface.tasks import TENTATIVE_DIMS, example_inputs, own_image_size

__all__ = [
    "TENTATIVE_DIMS",
    "Inputs",
    "example_inputs",
    "generation_inputs",
    "load_model",
    "model_name",
    "own_image_size",
]
