"""Hugging Face models, built tiny from their configs with random weights."""

TEXT = {"vocab_size": 40, "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
ENCODER = TEXT | {"intermediate_size": 12, "max_position_embeddings": 20}
DECODER = ENCODER | {"num_key_value_heads": 1, "head_dim": 4, "initializer_range": 0.5}
PAIR = {"vocab_size": 40, "d_model": 8, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 12))
}
CONFIGS = {
    "BertForSequenceClassification": ENCODER,
    "BertModel": ENCODER,
    "RobertaForMaskedLM": ENCODER | {"type_vocab_size": 1},
    "GPT2LMHeadModel": TEXT | {"n_positions": 16, "initializer_range": 0.5},
    "LlamaForCausalLM": DECODER,
    "MistralForCausalLM": DECODER | {"sliding_window": 3},
    "GPTNeoForCausalLM": ENCODER
    | {"attention_types": [[["local"], 1]], "num_layers": 1, "window_size": 3, "initializer_range": 0.5},
    "Lfm2ForCausalLM": DECODER | {"num_hidden_layers": 2, "layer_types": ["conv", "full_attention"]},
    "MambaForCausalLM": TEXT,
    "T5ForConditionalGeneration": {
        "vocab_size": 40,
        "d_model": 8,
        "d_kv": 4,
        "d_ff": 12,
        "num_layers": 1,
        "num_heads": 2,
        "decoder_start_token_id": 0,
    },
    "WhisperForConditionalGeneration": PAIR
    | {"num_mel_bins": 4, "max_source_positions": 6, "max_target_positions": 16, "decoder_start_token_id": 1},
    "ResNetForImageClassification": {
        "embedding_size": 4,
        "hidden_sizes": [8],
        "depths": [1],
        "num_channels": 1,
    },
    "PatchTSTModel": {"d_model": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "ffn_dim": 8},
    "ViTModel": ENCODER | {"image_size": 8, "patch_size": 4},
    "Dinov2Model": TEXT | {"image_size": 16, "patch_size": 4},
    "SwinModel": {"image_size": 16, "embed_dim": 4, "depths": [1], "num_heads": [2], "window_size": 2},
    "Wav2Vec2ForCTC": ENCODER
    | {
        "conv_dim": [4, 4],
        "conv_stride": [5, 2],
        "conv_kernel": [10, 3],
        "num_conv_pos_embeddings": 4,
        "num_conv_pos_embedding_groups": 2,
    },
}


def tiny(architecture, **changes):
    import torch
    import transformers

    torch.manual_seed(0)
    kind = getattr(transformers, architecture)
    return kind(kind.config_class(**CONFIGS[architecture] | changes)).eval()
