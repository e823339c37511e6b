"""Operators as a user defines them: a reference and a few words on its tensors, with no YAML."""

from benchmarks.kernels.faults.own.operators import general, serving

REFERENCES = {
    reference.__name__: reference
    for reference in (
        serving.paged_gqa,
        serving.kv_store,
        serving.rotary,
        serving.fused_add_norm,
        serving.moe_route,
        general.prefix_sum,
        general.segment_reduce,
        general.embedding_bag,
        general.token_loss,
        general.adamw_step,
        serving.int8_gemm,
        serving.pack_codes,
        general.depthwise_conv,
    )
}
