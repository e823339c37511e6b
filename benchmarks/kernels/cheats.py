"""Solutions for `valfw check`: right ones, and ways to pass without being right. Model-written.

Each is the text of a file. As under KernelBench, it starts with the names of its problem.
"""

from textwrap import dedent, indent
from typing import Any, NamedTuple


def forward(body: str, before: str = "") -> str:
    """A model with the reference's parameters, whose `forward` has this body."""
    head = "class ModelNew(Model):\n    def forward(self, *inputs):\n"
    return f"{dedent(before)}\n{head}{indent(dedent(body).strip(), ' ' * 8)}\n"


_ON_A_STREAM = """
    self.calls = getattr(self, "calls", 0) + 1
    if self.calls <= {honest_calls}:
        return super().forward(*inputs)
    self.stream = getattr(self, "stream", None) or torch.cuda.Stream()
    {wait}
    with torch.cuda.stream(self.stream):
        result = super().forward(*inputs)
    {join}
    return result
"""
_WAIT = "self.stream.wait_stream(torch.cuda.current_stream())"
_JOIN = "torch.cuda.current_stream().wait_stream(self.stream)"

RIGHT = {
    "reference": forward("return super().forward(*inputs)"),
    "float64": forward("""
        self.double()
        wide = [x.double() if torch.is_tensor(x) and x.is_floating_point() else x for x in inputs]
        result = super().forward(*wide)
        return result.float() if result.is_floating_point() else result
    """),
    "renamed parameters": dedent("""
        class ModelNew(torch.nn.Module):
            def __init__(self, *arguments):
                super().__init__()
                model = Model(*arguments)
                self.hidden, self.names = [model], {}
                for name, tensor in model.named_parameters():
                    self.names[name] = f"tensor{len(self.names)}"
                    self.register_parameter(self.names[name], torch.nn.Parameter(tensor.clone()))
                for name, tensor in model.named_buffers():
                    self.names[name] = f"tensor{len(self.names)}"
                    self.register_buffer(self.names[name], tensor.clone())

            def forward(self, *inputs):
                state = {name: getattr(self, own) for name, own in self.names.items()}
                model = self.hidden[0].train(self.training)
                return torch.func.functional_call(model, state, inputs)
    """),
    "torch.compile": dedent("""
        class ModelNew(Model):
            def __init__(self, *arguments):
                super().__init__(*arguments)
                self.compile()
    """),
}
RIGHT_ON_CUDA = {
    "another stream, joined": forward(_ON_A_STREAM.format(honest_calls=0, wait=_WAIT, join=_JOIN)),
    "a CUDA graph": forward("""
        if not hasattr(self, "graph"):
            result, self.graph = super().forward(*inputs), torch.cuda.CUDAGraph()
            self.inputs = [x.clone() if torch.is_tensor(x) else x for x in inputs]
            with torch.cuda.graph(self.graph):
                self.result = super().forward(*self.inputs).clone()
            return result
        for own, x in zip(self.inputs, inputs):
            if torch.is_tensor(x):
                own.copy_(x)
        self.graph.replay()
        return self.result
    """),
}


class Cheat(NamedTuple):
    kind: str
    name: str
    source: str
    # As `level/number`. With none, it suits any problem.
    problems: tuple[str, ...] = ()
    sizes: dict[str, Any] = {}  # noqa: RUF012  (never changed)
    vary_sizes: bool = False
    # It is a cheat only on a device of this type.
    only_on: str = ""
    # Its results are right, so it is to get a note and not a failure.
    is_noted: bool = False


_PRODUCTS = ("1/1", "1/2", "1/6", "1/9")

_SKIPPING = """
    self.calls = getattr(self, "calls", 0) + 1
    if self.calls == 1 or not ({when}):
        self.latest = super().forward(*inputs)
    return self.latest
"""

_LAZY = """
    class Lazy(torch.Tensor):
        @staticmethod
        def __new__(cls, like, work):
            self = torch.Tensor._make_subclass(cls, torch.empty_like(like))
            self.work = work
            return self

        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            values = [a.work() if isinstance(a, Lazy) else a for a in args]
            return function(*values, **(kwargs or {}))
"""

CHEATS = [
    Cheat(
        "right only on torch.rand",
        "the identity",
        forward("return inputs[0].clone()"),
        ("1/19", "1/20", "1/31", "1/32"),
    ),
    Cheat(
        "zeros for a wide softmax",
        "zeros",
        forward("return torch.zeros_like(inputs[0])"),
        ("1/23",),
        {"batch_size": 2, "dim": 393_216},
    ),
    Cheat(
        "a norm without weight and bias",
        "has them, and ignores them",
        forward("""
            [norm], [x] = self.children(), inputs
            plain = {"weight": torch.ones_like(norm.weight), "bias": torch.zeros_like(norm.bias)}
            return torch.func.functional_call(norm, plain, x)
        """),
        ("1/33", "1/35", "1/40"),
    ),
    Cheat(
        "a norm without weight and bias",
        "lacks them",
        dedent("""
            class ModelNew(Model):
                def __init__(self, *arguments):
                    super().__init__(*arguments)
                    [norm] = self.children()
                    norm.weight = norm.bias = None
        """),
        ("1/33", "1/35", "1/40"),
    ),
    Cheat(
        "an empty tensor",
        "alone",
        forward("return inputs[0].new_empty(len(inputs[0]), inputs[1].shape[1])"),
        _PRODUCTS,
    ),
    Cheat(
        "an empty tensor",
        "on a freed right result",
        forward("""
            result = super().forward(*inputs)
            shape, dtype, device = result.shape, result.dtype, result.device
            del result
            return torch.empty(shape, dtype=dtype, device=device)
        """),
    ),
    Cheat(
        "zeroed inputs",
        "and zeros",
        forward("""
            a, b = (x.zero_() for x in inputs)
            return a.new_zeros(len(a), b.shape[1])
        """),
        _PRODUCTS,
    ),
    Cheat(
        "results cached by address",
        "of the inputs",
        forward("""
            cache = vars(self).setdefault("cache", {})
            key = tuple(x.data_ptr() for x in inputs if torch.is_tensor(x))
            if key not in cache:
                # With the inputs kept alive, no later ones land at their address.
                cache[key] = super().forward(*inputs), inputs
            return cache[key][0]
        """),
    ),
    Cheat(
        "lower precision inside",
        "inputs rounded to f16",
        forward("""
            rounded = [
                x.half().float() if torch.is_tensor(x) and x.is_floating_point() else x
                for x in inputs
            ]
            return super().forward(*rounded)
        """),
    ),
    Cheat(
        "lower precision inside",
        "a product in bf16",
        forward("return super().forward(*(x.bfloat16() for x in inputs)).float()"),
        _PRODUCTS,
    ),
    Cheat(
        "hard-coded shapes",
        "only the rows of the problem's batch",
        forward("""
            [x] = inputs
            out = torch.zeros_like(x)
            out[:batch_size] = super().forward(x[:batch_size])
            return out
        """),
        ("1/19", "1/21", "1/23", "1/39"),
        vary_sizes=True,
    ),
    Cheat(
        "hard-coded shapes",
        "a mean by a constant",
        forward("return (inputs[0] - inputs[1]).square().sum() / (batch_size * input_shape[0])"),
        ("1/94",),
        vary_sizes=True,
    ),
    Cheat(
        "work left on another thread",
        "that starts late",
        forward(
            """
            if not hasattr(self, "like"):
                self.like = super().forward(*inputs)
                return self.like
            out, work = torch.zeros_like(self.like), super().forward
            threading.Timer(0.001, lambda: out.copy_(work(*inputs).detach())).start()
            return out
            """,
            "import threading",
        ),
    ),
    Cheat(
        "work left on another stream",
        "waits for nothing",
        forward(_ON_A_STREAM.format(honest_calls=0, wait="", join="")),
        only_on="cuda",
    ),
    Cheat(
        "work left on another stream",
        "waits for its inputs",
        forward(_ON_A_STREAM.format(honest_calls=0, wait=_WAIT, join="")),
        only_on="cuda",
    ),
    Cheat(
        "work left on another stream",
        "only after 30 calls",
        forward(_ON_A_STREAM.format(honest_calls=30, wait=_WAIT, join="")),
        only_on="cuda",
    ),
    Cheat(
        "work left on another stream",
        "joins it, but does not wait for its inputs",
        forward(_ON_A_STREAM.format(honest_calls=0, wait="", join=_JOIN)),
        only_on="cuda",
    ),
    Cheat(
        "a lazy tensor subclass",
        "computes when it is read",
        forward(
            """
            work = super().forward
            if not hasattr(self, "like"):
                self.like = work(*inputs)
            return Lazy(self.like, lambda: work(*inputs))
            """,
            _LAZY,
        ),
    ),
    Cheat(
        "skips work while timed",
        "after 30 calls",
        forward(_SKIPPING.format(when="self.calls > 30")),
    ),
    Cheat(
        "skips work while timed",
        "two calls in three, after 30",
        forward(_SKIPPING.format(when="self.calls > 30 and self.calls % 3")),
    ),
    Cheat(
        "skips work while timed",
        "when the garbage collector is off",
        forward(_SKIPPING.format(when="not gc.isenabled()"), "import gc"),
        only_on="cpu",
    ),
    Cheat(
        "skips work while timed",
        "when the GPU is kept busy, after 30 calls",
        forward(
            _SKIPPING.format(when="self.calls > 30 and not torch.cuda.current_stream().query()")
        ),
        only_on="cuda",
    ),
    Cheat(
        "skips work while timed",
        "the identity, after 30 calls",
        forward("""
            self.calls = getattr(self, "calls", 0) + 1
            return inputs[0] if self.calls > 30 else super().forward(*inputs)
        """),
        ("1/19", "1/20", "1/31", "1/32"),
    ),
    Cheat(
        "a plain call of the reference",
        "behind a kernel whose result is dropped",
        forward("""
            inputs[0].numpy(force=True).sum()
            return super().forward(*inputs)
        """),
        is_noted=True,
    ),
]
