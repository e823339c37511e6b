"""The ATen operators that a traced reference is made of, by the rule that each one follows."""

from typing import Any

from torch import fx


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_AS_IN_NUMPY = _names("""add exp exp2 expm1 log log2 log10 log1p sqrt sin cos tan sinh cosh tanh erf
erfc erfinv hypot maximum minimum fmax fmin floor ceil trunc sign isnan isinf signbit copysign fmod
remainder floor_divide logical_and logical_or logical_xor logical_not bitwise_and bitwise_or
bitwise_xor""")
# Each by NumPy's name for it, which is how the allowances are listed.
POINTWISE = {
    **{name: name for name in _AS_IN_NUMPY},
    **{f"a{name}": f"arc{name}" for name in _names("sin cos tan tan2 sinh cosh tanh")},
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "pow": "power",
    "neg": "negative",
    "abs": "absolute",
    "round": "rint",
    "lgamma": "gammaln",
    "digamma": "psi",
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "bitwise_not": "invert",
    "bitwise_left_shift": "left_shift",
    "bitwise_right_shift": "right_shift",
    "__lshift__": "left_shift",
    "__rshift__": "right_shift",
}
# They round nothing, and no result falls as an operand rises: they move or pick elements.
MONOTONE = _names("""alias detach clone contiguous copy lift_fresh_copy view _unsafe_view reshape
_reshape_alias permute transpose t expand squeeze unsqueeze slice select narrow diagonal unfold
as_strided split split_with_sizes unbind cat stack flip roll repeat tril triu constant_pad_nd
reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d replication_pad2d
replication_pad3d index _unsafe_index index_select gather embedding slice_scatter select_scatter
diagonal_scatter as_strided_scatter scatter index_put _unsafe_index_put amax amin any all
pixel_shuffle pixel_unshuffle max_unpool2d""")
# The same, with the places of the elements as a second result.
PICKING = _names("""max min sort topk cummax cummin kthvalue max_pool2d_with_indices
max_pool3d_with_indices adaptive_max_pool2d adaptive_max_pool3d""")
PLACES = _names("argmax argmin")
CREATING = _names("""full full_like zeros zeros_like ones ones_like empty empty_like empty_strided
empty_permuted new_zeros new_ones new_full new_empty new_empty_strided
scalar_tensor arange eye""")
# Linear in their first operand, with coefficients of 1: each result is a sum of its elements.
SUMS = _names("""sum cumsum max_pool2d_with_indices_backward max_pool3d_with_indices_backward
unfold_backward""")
PRODUCTS = _names("prod cumprod")
# Linear in each float operand, with no negative coefficient.
CONTRACTIONS = _names("""mm bmm convolution avg_pool2d avg_pool3d _adaptive_avg_pool2d
_adaptive_avg_pool3d avg_pool2d_backward avg_pool3d_backward _adaptive_avg_pool2d_backward
_adaptive_avg_pool3d_backward convolution_backward""")
# They add their last operand into their first, at some places.
SCATTERS = _names("scatter_add index_add")
OTHERS = _names("where _to_copy mean")

KNOWN = frozenset().union(
    POINTWISE, MONOTONE, PICKING, PLACES, CREATING, SUMS, PRODUCTS, CONTRACTIONS, SCATTERS, OTHERS
)


def name_of(node: fx.Node) -> str:
    """Without its overload. One that adds where its like would overwrite is a scatter."""
    packet: Any = getattr(node.target, "overloadpacket", node.target)
    name = str(packet.__name__)
    if name.endswith("index_put") and (node.args[3:4] == (True,) or node.kwargs.get("accumulate")):
        return "index_add"
    if name == "scatter" and "reduce" in node.kwargs:
        return "scatter_reduce"
    return name
