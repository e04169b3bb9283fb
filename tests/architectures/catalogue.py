"""The architectures that are tried, by family, each with what its config needs besides `building.SMALL`."""

from typing import NamedTuple

from tests.architectures.inputs import (
    Inputs,
    batch_of,
    images,
    prompt_with_image,
    sound,
    target,
    text,
    text_of,
)


class Architecture(NamedTuple):
    kind: str
    head: str
    inputs: Inputs
    options: dict


ARCHITECTURES = {}


def _family(usual_head, usual_inputs):
    def add(kinds, inputs=usual_inputs, head=usual_head, **options):
        for kind in kinds.split():
            ARCHITECTURES[kind] = Architecture(kind, head, inputs, options)

    return add


# Text encoders
add = _family("AutoModel", text())
add("bert roberta albert electra mpnet roformer convbert")
add("distilbert", hidden_dim=48)
add("deberta-v2", relative_attention=True, position_buckets=8, pos_att_type=["p2c", "c2p"])
add("modernbert", num_hidden_layers=2, local_attention=8)
add("xlnet", d_inner=48, d_head=8)
add("fnet", text(mask=False))
add("esm", vocab_size=99, pad_token_id=1, position_embedding_type="rotary")

# Decoders
add = _family("AutoModelForCausalLM", text())
add("gpt2 llama qwen3 phi3 gpt_neox bloom falcon gpt_bigcode olmo2 cohere")
add("opt", word_embed_proj_dim=16)
add("gptj", rotary_dim=4)
add("mpt", max_seq_len=80)
add("mistral", sliding_window=4)
add("gemma2", num_hidden_layers=2, sliding_window=4, query_pre_attn_scalar=8)

# Mixtures of experts
add = _family("AutoModelForCausalLM", text())
add("mixtral qwen2_moe olmoe granitemoe")
add("gpt_oss", sliding_window=4)
_LATENT = {"kv_lora_rank": 8, "q_lora_rank": 8, "qk_rope_head_dim": 8, "qk_nope_head_dim": 8, "v_head_dim": 8}
add("deepseek_v3", first_k_dense_replace=0, n_group=2, topk_group=1, num_key_value_heads=4, **_LATENT)

# State-space and hybrid. At one token they ignore the mask, which is another computation.
add = _family("AutoModelForCausalLM", text(least=2))
add("mamba", text_of(4), state_size=4, intermediate_size=64)
add("mamba2", state_size=4, num_heads=8, n_groups=1, chunk_size=8)
add("lfm2", num_hidden_layers=2, layer_types=["conv", "full_attention"])
add(
    "bamba",
    num_hidden_layers=2,
    attn_layer_indices=[1],
    mamba_n_heads=8,
    mamba_d_head=8,
    mamba_d_state=4,
    mamba_chunk_size=8,
)

# Sequence to sequence
add = _family("AutoModelForSeq2SeqLM", text() | target())
add("t5 bart pegasus m2m_100")
add("marian", decoder_vocab_size=99, decoder_start_token_id=1)
add("umt5")

_STAGES = {"hidden_sizes": [8, 16], "depths": [1, 1]}
_RESNET = {"embedding_size": 8, **_STAGES}
# Vision
add = _family("AutoModel", batch_of(3, 32, 32))
add("deit")
add("vit", images(8, interpolate_pos_encoding=True))
add("beit", use_relative_position_bias=True)
add("dinov2", images(8))
add("swin", embed_dim=8, depths=[2, 1], num_heads=[2, 2], window_size=4, patch_size=4, num_layers=2)
add("resnet", images(), **_RESNET)
add("regnet", images(), groups_width=4, **_RESNET)
add("convnextv2", images(), num_stages=2, patch_size=4, **_STAGES)
add(
    "poolformer",
    images(),
    num_encoder_blocks=2,
    patch_sizes=[7, 3],
    strides=[4, 2],
    padding=[2, 1],
    **_STAGES,
)
add("videomae", batch_of(4, 3, 32, 32), num_frames=4)

# Detection, segmentation and depth
add = _family("AutoModelForObjectDetection", images())
_BACKBONE = {"model_type": "resnet", "out_indices": [1, 2], **_RESNET}
add("detr conditional_detr", backbone_config=_BACKBONE, num_queries=5)
add(
    "deformable_detr",
    batch_of(3, 32, 32),
    backbone_config=_BACKBONE,
    num_queries=5,
    num_feature_levels=2,
    decoder_layers=2,
)
add("yolos", images(8), image_size=[32, 32], num_detection_tokens=5)
add(
    "segformer",
    head="AutoModelForSemanticSegmentation",
    num_encoder_blocks=2,
    sr_ratios=[2, 1],
    patch_sizes=[7, 3],
    strides=[4, 2],
    num_attention_heads=[1, 2],
    mlp_ratios=[2, 2],
    decoder_hidden_size=16,
    **_STAGES,
)
add(
    "depth_anything",
    batch_of(3, 32, 32),
    "AutoModelForDepthEstimation",
    backbone_config={"num_hidden_layers": 2, "out_indices": [1, 2], "reshape_hidden_states": False},
    reassemble_hidden_size=32,
    reassemble_factors=[2, 1],
    neck_hidden_sizes=[8, 16],
    fusion_hidden_size=16,
)

# Audio
add = _family("AutoModel", sound())
_WAVES = {
    "conv_dim": [16, 16],
    "conv_stride": [5, 4],
    "conv_kernel": [10, 8],
    "num_feat_extract_layers": 2,
    "num_conv_pos_embeddings": 8,
    "num_conv_pos_embedding_groups": 2,
}
add("wav2vec2 wavlm wav2vec2-conformer", **_WAVES)
add("whisper", batch_of(80, 40, name="input_features") | target(), max_source_positions=20)
add("speech_to_text", sound("input_features", after=[80], least=16) | target(), conv_channels=16)
add("audio-spectrogram-transformer", batch_of(32, 16, name="input_values"), max_length=32, num_mel_bins=16)

# Multimodal
add = _family("AutoModel", text() | batch_of(3, 32, 32))
add("clip")
add("siglip", text_config={"projection_size": 32})
add("blip", head="BlipForConditionalGeneration")
add("owlvit", head="OwlViTForObjectDetection", projection_dim=32)
add(
    "llava",
    prompt_with_image(95, 4),
    "AutoModelForImageTextToText",
    image_token_index=95,
    vision_config={"patch_size": 16},
    vision_feature_layer=-1,
)
