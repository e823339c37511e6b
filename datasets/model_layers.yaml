# yaml-language-server: $schema=../docs/schema.json
# The layers of well-known models, with sequences and batches that a CPU checks in seconds.

# Llama 3 8B has 32 query heads, 8 key heads and a head size of 128.
attention:
  table:
    - {B: 1, Hq: 32, Hkv: 8, Lq: 160, Lk: 160, D: 128, Dv: 128, causal: true, note: Llama 3 prompt}
    - {B: 1, Hq: 32, Hkv: 8, Lq: 1, Lk: 2049, D: 128, Dv: 128, note: Llama 3 decoding}
    - {B: 1, Hq: 32, Hkv: 8, Lq: 16, Lk: 784, D: 128, Dv: 128, causal: true, align: bottom_right, note: Llama 3 chunk}
    - {B: 1, Hq: 8, Hkv: 4, Lq: 260, Lk: 260, D: 256, Dv: 256, causal: true, softcap: 50.0, note: Gemma 2}

varlen_attention:
  table:
    - {B: 5, Hq: 32, Hkv: 8, Tq: 200, Tk: 600, D: 128, Dv: 128, causal: true, align: bottom_right, note: Llama 3}

paged_attention:
  table:
    - {B: 4, Hq: 32, Hkv: 8, D: 128, Dv: 128, P: 128, S: 16, M: 32, note: Llama 3}

cache_write:
  table:
    - {T: 1, H: 8, D: 128, Dv: 128, P: 64, S: 16, note: Llama 3 decoding}
    - {T: 512, H: 8, D: 128, Dv: 128, P: 64, S: 16, note: Llama 3 prompt}

rope:
  table:
    - {B: 1, H: 32, L: 256, D: 128, R: 64, P: 8192, note: Llama 3 queries}
    - {B: 16, H: 8, L: 1, D: 128, R: 64, P: 8192, note: Llama 3 keys in decoding}
    - {B: 1, H: 16, L: 128, D: 256, R: 32, P: 2048, interleaved: true, note: GPT-J}

gated_activation:
  table:
    - {shape: [1, 28672], note: Llama 3 decoding}
    - {shape: [64, 28672], note: Llama 3 prompt}
    - {shape: [64, 18432], activation: gelu_tanh, note: Gemma 2}
    - {shape: [512, 1536], note: Qwen3 experts}

cross_entropy:
  table:
    - {N: 16, C: 128256, note: Llama 3}
    - {N: 256, C: 1000, label_smoothing: 0.1, note: ImageNet}

linear:
  table:
    - {x.shape: [1, 4096], N: 1024, bias.present: false, note: Llama 3 keys in decoding}
    - {x.shape: [1, 128, 4096], N: 1024, bias.present: false, note: Llama 3 keys}
    - {x.shape: [512, 4096], N: 8, bias.present: false, note: Mixtral router}
    - {x.shape: [32, 2048], N: 1000, note: ResNet-50 classifier}

# Qwen3-30B-A3B, with the 8 of its 128 experts that one of 16 devices holds.
grouped_matmul:
  table:
    - {G: 8, M: 256, K: 2048, N: 768, note: Qwen3 up}
    - {G: 8, M: 4, K: 768, N: 2048, note: Qwen3 down in decoding}

conv2d:
  table:
    - {x.shape: [1, 3, 224, 224], weight.shape: [64, 3, 7, 7], stride: [2, 2], padding: [3, 3], note: ResNet-50 stem}
    - {x.shape: [1, 256, 14, 14], weight.shape: [256, 256, 3, 3], padding: [1, 1], note: ResNet-50}
    - {x.shape: [1, 1024, 14, 14], weight.shape: [2048, 1024, 1, 1], stride: [2, 2], note: ResNet-50 shortcut}
    - {x.shape: [1, 96, 112, 112], weight.shape: [96, 1, 3, 3], groups: 96, stride: [2, 2], padding: [1, 1], note: MobileNetV2}
    - {x.shape: [1, 960, 7, 7], weight.shape: [160, 960, 1, 1], note: MobileNetV2 projection}

conv_transpose2d:
  table:
    - {x.shape: [1, 256, 28, 28], weight.shape: [256, 256, 2, 2], stride: [2, 2], note: Mask R-CNN}
    - {x.shape: [2, 256, 8, 8], weight.shape: [256, 128, 4, 4], stride: [2, 2], padding: [1, 1], bias.present: false, note: DCGAN}

max_pool2d:
  table:
    - {shape: [2, 64, 112, 112], window: [3, 3], stride: [2, 2], padding: [1, 1], note: ResNet-50}
    - {shape: [2, 64, 112, 112], window: [3, 3], stride: [2, 2], ceil_mode: true, note: GoogLeNet}

avg_pool2d:
  table:
    - {shape: [2, 2048, 7, 7], window: [7, 7], stride: [1, 1], note: ResNet-50}
    - {shape: [2, 72, 28, 28], window: [28, 28], stride: [1, 1], note: MobileNetV3 squeeze}
    - {shape: [2, 256, 56, 56], window: [2, 2], stride: [2, 2], ceil_mode: true, count_include_pad: false, note: ResNet-D}
    - {shape: [1, 192, 35, 35], window: [3, 3], stride: [1, 1], padding: [1, 1], note: Inception v3}

resize:
  table:
    - {shape: [1, 3, 480, 640], size: [224, 224], note: ResNet input}
    - {shape: [1, 21, 65, 65], size: [257, 257], coordinates: align_corners, note: DeepLabV3}
    - {shape: [1, 256, 25, 38], size: [50, 76], mode: nearest, coordinates: asymmetric, rounding: floor, note: FPN}
