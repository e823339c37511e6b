"""Faults that valfw found in libraries' GPU kernels, shown without valfw. Name one to run it."""

import argparse
from collections.abc import Callable

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

Reproducer = Callable[[str], None]
REPRODUCERS: dict[str, Reproducer] = {}


def reproducer(function: Reproducer) -> Reproducer:
    REPRODUCERS[function.__name__] = function
    return function


def _attention(device: str, backend: SDPBackend, *shape: int) -> torch.Tensor | None:
    q = torch.ones(shape, device=device, dtype=torch.bfloat16, requires_grad=True)
    with sdpa_kernel(backend):
        out = scaled_dot_product_attention(q, q, q, is_causal=True)
    torch.cuda.synchronize()
    return out


@reproducer
def cudnn_without_channels(device: str) -> None:
    print(
        "expected an empty tensor, got", _attention(device, SDPBackend.CUDNN_ATTENTION, 1, 1, 2, 0)
    )


@reproducer
def cudnn_padded_rows(device: str) -> None:
    for length in (8, 16, 9):
        q, k, v = torch.randn(3, 1, 1, 2, 8, device=device, dtype=torch.float16)
        padded = q.new_zeros(1, 1, 2, length)[..., :8].copy_(q)
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            dense, strided = (scaled_dot_product_attention(x, k, v) for x in (q, padded))
        print(f"rows of q {length} apart: off by {(dense - strided).abs().max():.2f}")


@reproducer
def efficient_unaligned(device: str) -> None:
    q = torch.ones(1 + 5 * 64, device=device)[1:].view(1, 1, 5, 64)
    with sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION):
        print("expected 1, got", scaled_dot_product_attention(q, q, q).mean())


@reproducer
def efficient_infinity(device: str) -> None:
    q = torch.ones(1, 1, 1, 8, device=device)
    with sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION):
        print("expected inf, got", scaled_dot_product_attention(q, q, q * torch.inf).mean())


@reproducer
def flash_loses_nan(device: str) -> None:
    for backend in (SDPBackend.MATH, SDPBackend.FLASH_ATTENTION):
        q, k, v = torch.ones(3, 1, 1, 2, 8, device=device, dtype=torch.bfloat16)
        k = k.index_fill(2, torch.tensor([1], device=device), torch.nan)
        v = v.clone().requires_grad_()
        with sdpa_kernel(backend):
            out = scaled_dot_product_attention(q, k, v)
        print(backend.name, torch.autograd.grad(out.sum(), v)[0][0, 0, :, 0].tolist())


@reproducer
def flash_without_heads(device: str) -> None:
    print(
        "expected an empty tensor, got", _attention(device, SDPBackend.FLASH_ATTENTION, 1, 0, 2, 64)
    )


@reproducer
def liger_strided_logits(device: str) -> None:
    from liger_kernel.transformers.functional import liger_cross_entropy

    for loss in (torch.nn.functional.cross_entropy, liger_cross_entropy):
        logits = torch.tensor([[1.0, 0, 3, 0]], device=device)[:, ::2].requires_grad_()
        target = torch.zeros(1, dtype=torch.int64, device=device)
        print(loss.__name__, torch.autograd.grad(loss(logits, target), logits)[0].tolist())


@reproducer
def flag_gems_argmax(device: str) -> None:
    import flag_gems

    print(flag_gems.argmax(torch.randn(9, 4, device=device), 0))


@reproducer
def flag_gems_rms_norm_past_2_31(device: str) -> None:
    import flag_gems

    weight = torch.ones(1024, device=device, dtype=torch.bfloat16)
    for rows in (2**21, 2**21 + 2**16):
        x = torch.ones(rows, 1024, device=device, dtype=torch.bfloat16)
        print(f"{rows} rows: expected 1, got", flag_gems.rms_norm(x, [1024], weight)[-1, 0].item())


@reproducer
def flag_gems_wide_outer_axis(device: str) -> None:
    import flag_gems

    print("expected 0, got", flag_gems.log_softmax(torch.zeros(1, 65536, device=device), 0).sum())


def _spread(device: str, rows: int, columns: int, stride: int, dtype: torch.dtype) -> torch.Tensor:
    storage = torch.zeros((rows - 1) * stride + columns, device=device, dtype=dtype)
    return storage.as_strided((rows, columns), (stride, 1))


@reproducer
def flag_gems_far_rows(device: str) -> None:
    import flag_gems

    print(
        "expected 0, got", flag_gems.tanh(_spread(device, 2, 1, 2**32 + 128, torch.float32)).sum()
    )


@reproducer
def norms_past_2_32(device: str) -> None:
    x = torch.tensor([-1, 1], device=device, dtype=torch.float16).repeat(2**22 + 1, 512)
    for function in (torch.nn.functional.layer_norm, torch.nn.functional.rms_norm):
        print(function.__name__, "expected 1, got", function(x, [1024])[-1, 1].item())


@reproducer
def layer_norm_backward_past_2_32(device: str) -> None:
    x = torch.tensor([-1, 1], device=device, dtype=torch.float16).repeat(2**22 + 1, 512)
    grad, one = torch.zeros_like(x), torch.ones(len(x), 1, device=device)
    grad[:, 0] = 1
    backward = torch.ops.aten.native_layer_norm_backward
    grad_x = backward(grad, x, [1024], 0 * one, one, None, None, [True, False, False])[0]
    print("equal rows have the gradients", grad_x[0, 0].item(), grad_x[-1, 0].item())


@reproducer
def avg_pool_backward_channels_last(device: str) -> None:
    values = torch.ones(1, 2, 3, 3, device=device)
    for form in (torch.contiguous_format, torch.channels_last):
        x = values.clone(memory_format=form).requires_grad_()
        out = torch.nn.functional.avg_pool2d(x, 2, 1, 1)
        grad = torch.arange(out.numel(), device=device).view(out.shape).float()
        print(form, torch.autograd.grad(out, x, grad)[0][0, 0, 0].tolist())


@reproducer
def pad_far_rows(device: str) -> None:
    print(torch.nn.functional.pad(_spread(device, 2, 3, 2**32, torch.float16), (1, 1), "reflect"))


@reproducer
def cumsum_in_16_bits(device: str) -> None:
    x = torch.tensor([[2048.0], [1], [1]], device=device, dtype=torch.float16).repeat(1, 2)
    print("expected 2050, got", x.cumsum(0)[-1, 0].item())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=REPRODUCERS)
    parser.add_argument("--device", default="cuda", help="cpu shows the right answer, if it runs")
    arguments = parser.parse_args()
    REPRODUCERS[arguments.name](arguments.device)


if __name__ == "__main__":
    main()
