"""Loads a Hugging Face checkpoint."""

import os
import re
from typing import Any

from vinea.errors import ArgumentError, BackendError, UnsupportedError, VineaError

WRITE_A_FUNCTION = "write a function that returns the model and example arguments, and give file.py:function"
_MODEL_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


def model_name(reference: str) -> str:
    """Return a model's id, or its folder's name without the path to it."""
    if os.path.isdir(reference):
        if not os.path.isfile(os.path.join(reference, "config.json")):
            raise ArgumentError(f"the folder {reference!r} has no config.json; save_pretrained writes one")
        return os.path.basename(os.path.abspath(reference))
    if os.path.exists(reference) or not _MODEL_ID.fullmatch(reference):
        raise ArgumentError(f"{reference!r} is not a model's folder, a Hugging Face id or file.py:function")
    return reference


def load_model(reference: str) -> Any:
    """Return the checkpoint's own architecture, head included, in float32. None of its code is run."""
    transformers = _transformers()
    try:
        config = transformers.AutoConfig.from_pretrained(reference, trust_remote_code=False)
        _name_results(config)
        model, loading = _architecture(transformers, config).from_pretrained(
            reference, config=config, dtype="float32", trust_remote_code=False, output_loading_info=True
        )
    except VineaError:
        raise
    except Exception as error:
        # The hub, the config's validators and each reader of weights have errors of their own.
        if "trust_remote_code" in str(error):
            raise UnsupportedError(
                f"{reference!r} needs code of its own, which Vinea never runs. If you trust it, {WRITE_A_FUNCTION}"
            ) from error
        raise ArgumentError(f"cannot load the model {reference!r}: {error}") from error
    if missing := sorted(loading["missing_keys"]):
        raise ArgumentError(
            f"the checkpoint lacks {len(missing)} weights of {type(model).__name__}, such as {missing[0]!r}, "
            f"so they would be random; correct `architectures` in its config.json, or {WRITE_A_FUNCTION}"
        )
    return model.eval()


def _name_results(config: Any) -> None:
    """Older checkpoints may ask for tuples, which have no names, and on which many heads now fail."""
    config.return_dict = True
    for part in filter(None, [getattr(config, name, None) for name in config.sub_configs]):
        _name_results(part)


def _architecture(transformers: Any, config: Any) -> Any:
    if not config.architectures:
        return transformers.AutoModel
    name = str(config.architectures[0])
    found = getattr(transformers, name, None)
    if not isinstance(found, type) or not issubclass(found, transformers.PreTrainedModel):
        raise UnsupportedError(
            f"transformers {transformers.__version__} has no architecture {name!r}; upgrade it, or {WRITE_A_FUNCTION}"
        )
    return found


def _transformers() -> Any:
    try:
        import torch  # noqa: F401
        import transformers
    except ImportError as error:
        raise BackendError(
            f"a Hugging Face model needs transformers and PyTorch ({error}). "
            "Install them with: pip install transformers torch"
        ) from error
    return transformers
