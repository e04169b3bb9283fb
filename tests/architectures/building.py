"""Builds a transformers model very small, with weights that are large enough for a wrong result to show."""

import math

#: For each of these fields that a config has.
SMALL = {
    **dict.fromkeys(["hidden_size", "d_model", "n_embd", "dim", "emb_dim", "embedding_size"], 32),
    **dict.fromkeys(["intermediate_size", "d_ff", "ffn_dim", "encoder_ffn_dim", "decoder_ffn_dim"], 48),
    **dict.fromkeys(["moe_intermediate_size", "shared_expert_intermediate_size", "projection_dim"], 24),
    **dict.fromkeys(["num_hidden_layers", "num_layers", "n_layer", "n_layers", "num_decoder_layers"], 1),
    **dict.fromkeys(["encoder_layers", "decoder_layers"], 1),
    **dict.fromkeys(["num_attention_heads", "num_heads", "n_head", "n_heads"], 4),
    **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads"], 4),
    **dict.fromkeys(["num_experts", "num_local_experts", "n_routed_experts"], 4),
    **dict.fromkeys(["num_key_value_heads", "num_experts_per_tok"], 2),
    **dict.fromkeys(["head_dim", "d_kv", "patch_size"], 8),
    **dict.fromkeys(["max_position_embeddings", "n_positions"], 80),
    "image_size": 32,
    "vocab_size": 99,
    "pad_token_id": 1,
    "bos_token_id": 0,
    "eos_token_id": 2,
}


def build(kind, head, options):
    """Return the model of type `kind` that the auto class or the class called `head` makes."""
    import torch
    import transformers

    torch.manual_seed(0)
    maker, config = getattr(transformers, head), small_config(kind, options)
    model = maker.from_config(config) if head.startswith("Auto") else maker(config)
    model = model.float().eval()
    with torch.no_grad():
        _enliven(model)
    return model


def small_config(kind, options):
    """An option that is a dict is for the config of a part, whose type it may give as `model_type`."""
    from transformers import CONFIG_MAPPING

    maker = CONFIG_MAPPING[kind] if isinstance(kind, str) else kind
    usual = maker()
    fields = {name: value for name, value in SMALL.items() if type(vars(usual).get(name)) is int} | options
    for name in maker.sub_configs:
        if name in options or getattr(usual, name) is not None:
            own = dict(options.get(name, {}))
            fields[name] = small_config(own.pop("model_type", None) or type(getattr(usual, name)), own)
    return maker(**fields)


def _enliven(model):
    """The usual initial weights are near zero, where attention is uniform and every activation is linear."""
    import torch

    for module in model.modules():
        for name, weight in module.named_parameters(recurse=False):
            if weight.ndim < 2:
                weight += 0.2 * torch.randn_like(weight)
            elif isinstance(module, torch.nn.Embedding):
                weight.normal_()
            elif isinstance(module, torch.nn.modules.conv._ConvNd):
                weight.normal_(std=math.prod(weight.shape[1:]) ** -0.5)
            elif name != "A_log":
                weight.normal_(std=weight.shape[-1] ** -0.5)
        for name, buffer in module.named_buffers(recurse=False):
            if name in ("running_mean", "running_var"):
                buffer += 0.5 * torch.rand_like(buffer)
