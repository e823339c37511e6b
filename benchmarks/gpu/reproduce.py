"""Faults that valfw found in libraries' GPU kernels, shown without valfw. Name one to run it."""

import sys

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention


def attention(backend: SDPBackend, *shape: int) -> torch.Tensor | None:
    q = torch.ones(shape, device="cuda", dtype=torch.bfloat16, requires_grad=True)
    with sdpa_kernel(backend):
        out = scaled_dot_product_attention(q, q, q, is_causal=True)
    torch.cuda.synchronize()
    return out


def cudnn_without_channels() -> None:
    print("expected an empty tensor, got", attention(SDPBackend.CUDNN_ATTENTION, 1, 1, 2, 0))


def cudnn_padded_rows() -> None:
    for length in (8, 16, 9):
        q, k, v = torch.randn(3, 1, 1, 2, 8, device="cuda", dtype=torch.float16)
        padded = q.new_zeros(1, 1, 2, length)[..., :8].copy_(q)
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            dense, strided = (scaled_dot_product_attention(x, k, v) for x in (q, padded))
        print(f"rows of q {length} apart: off by {(dense - strided).abs().max():.2f}")


def efficient_unaligned() -> None:
    q = torch.ones(1 + 5 * 64, device="cuda")[1:].view(1, 1, 5, 64)
    with sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION):
        print("expected 1, got", scaled_dot_product_attention(q, q, q).mean())


def efficient_infinity() -> None:
    q = torch.ones(1, 1, 1, 8, device="cuda")
    with sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION):
        print("expected inf, got", scaled_dot_product_attention(q, q, q * torch.inf).mean())


def flash_loses_nan() -> None:
    for backend in (SDPBackend.MATH, SDPBackend.FLASH_ATTENTION):
        q, k, v = torch.ones(3, 1, 1, 2, 8, device="cuda", dtype=torch.bfloat16)
        k = k.index_fill(2, torch.tensor([1], device="cuda"), torch.nan)
        v = v.clone().requires_grad_()
        with sdpa_kernel(backend):
            out = scaled_dot_product_attention(q, k, v)
        print(backend.name, torch.autograd.grad(out.sum(), v)[0][0, 0, :, 0].tolist())


def flash_without_heads() -> None:
    print("expected an empty tensor, got", attention(SDPBackend.FLASH_ATTENTION, 1, 0, 2, 64))


def liger_strided_logits() -> None:
    from liger_kernel.transformers.functional import liger_cross_entropy

    for loss in (torch.nn.functional.cross_entropy, liger_cross_entropy):
        logits = torch.tensor([[1.0, 0, 3, 0]], device="cuda")[:, ::2].requires_grad_()
        target = torch.zeros(1, dtype=torch.int64, device="cuda")
        print(loss.__name__, torch.autograd.grad(loss(logits, target), logits)[0].tolist())


def flag_gems_argmax() -> None:
    import flag_gems

    print(flag_gems.argmax(torch.randn(9, 4, device="cuda"), 0))


def flag_gems_rms_norm_past_2_31() -> None:
    import flag_gems

    weight = torch.ones(1024, device="cuda", dtype=torch.bfloat16)
    for rows in (2**21, 2**21 + 2**16):
        x = torch.ones(rows, 1024, device="cuda", dtype=torch.bfloat16)
        print(f"{rows} rows: expected 1, got", flag_gems.rms_norm(x, [1024], weight)[-1, 0].item())


def flag_gems_wide_outer_axis() -> None:
    import flag_gems

    print("expected 0, got", flag_gems.log_softmax(torch.zeros(1, 65536, device="cuda"), 0).sum())


def spread(rows: int, columns: int, stride: int, dtype: torch.dtype) -> torch.Tensor:
    storage = torch.zeros((rows - 1) * stride + columns, device="cuda", dtype=dtype)
    return storage.as_strided((rows, columns), (stride, 1))


def flag_gems_far_rows() -> None:
    import flag_gems

    print("expected 0, got", flag_gems.tanh(spread(2, 1, 2**32 + 128, torch.float32)).sum())


def norms_past_2_32() -> None:
    x = torch.tensor([-1, 1], device="cuda", dtype=torch.float16).repeat(2**22 + 1, 512)
    for function in (torch.nn.functional.layer_norm, torch.nn.functional.rms_norm):
        print(function.__name__, "expected 1, got", function(x, [1024])[-1, 1].item())


def layer_norm_backward_past_2_32() -> None:
    x = torch.tensor([-1, 1], device="cuda", dtype=torch.float16).repeat(2**22 + 1, 512)
    grad, one = torch.zeros_like(x), torch.ones(len(x), 1, device="cuda")
    grad[:, 0] = 1
    backward = torch.ops.aten.native_layer_norm_backward
    grad_x = backward(grad, x, [1024], 0 * one, one, None, None, [True, False, False])[0]
    print("equal rows have the gradients", grad_x[0, 0].item(), grad_x[-1, 0].item())


def avg_pool_backward_channels_last() -> None:
    values = torch.ones(1, 2, 3, 3, device="cuda")
    for form in (torch.contiguous_format, torch.channels_last):
        x = values.clone(memory_format=form).requires_grad_()
        out = torch.nn.functional.avg_pool2d(x, 2, 1, 1)
        grad = torch.arange(out.numel(), device="cuda").view(out.shape).float()
        print(form, torch.autograd.grad(out, x, grad)[0][0, 0, 0].tolist())


def pad_far_rows() -> None:
    print(torch.nn.functional.pad(spread(2, 3, 2**32, torch.float16), (1, 1), "reflect"))


def cumsum_in_16_bits() -> None:
    x = torch.tensor([[2048.0], [1], [1]], device="cuda", dtype=torch.float16).repeat(1, 2)
    print("expected 2050, got", x.cumsum(0)[-1, 0].item())


if __name__ == "__main__":
    globals()[sys.argv[1]]()
