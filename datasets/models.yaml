# yaml-language-server: $schema=../docs/schema.json
# The shapes of activations in well-known models.

# Llama 3 8B, decoding one token and reading a prompt of 512.
llama_hidden:
  {shape: [[1, 4096], [512, 4096]], dtype: [f16, bf16]}

llama_mlp:
  {shape: [[1, 14336], [128, 14336]], dtype: bf16}

llama_logits:
  {shape: [[1, 128256], [8, 128256]], dtype: [bf16, f32]}

# M tokens times its key projection, and times one of 16 shards of its down projection.
llama_projections:
  table: [{M: 1, K: 4096, N: 1024}, {M: 64, K: 14336, N: 256}]

# The scores of a mixture of experts' router, and how many it picks.
routers:
  table:
    - {shape: [512, 8], k: 2, dtype: bf16, note: Mixtral}
    - {shape: [512, 128], k: 8, dtype: bf16, note: Qwen3}
    - {shape: [512, 256], k: 8, dtype: f32, note: DeepSeek-V3}

# The first and the last feature maps, for two images of 224 by 224.
resnet50:
  shape: [[2, 64, 112, 112], [2, 256, 56, 56], [2, 2048, 7, 7]]

mobilenet_v3:
  shape: [[2, 16, 112, 112], [2, 240, 28, 28], [2, 960, 7, 7]]
