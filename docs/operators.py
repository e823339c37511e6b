"""Prints operators.md from the contracts: python docs/operators.py > docs/operators.md"""

import inspect
import re
from pathlib import Path

from jinja2 import Template

from valfw.cli.operators import call_text, tensor_cells
from valfw.names import FLOATS, GRADIENT_SUFFIX, INTEGERS
from valfw.operators.operator import Operator
from valfw.operators.registry import all_operators

# Each with the modules of valfw/operators/builtin that it takes in.
FAMILIES = {
    "Functions of one tensor": ["elementwise", "activations", "rectifiers"],
    "Functions of several tensors": ["binary"],
    "Along an axis": ["reduction", "ordering", "softmax"],
    "Norms": ["normalization", "channel_norms"],
    "Movement": ["movement", "indexing"],
    "Images": ["convolution", "pooling", "resize", "crop_resize"],
    "Products": ["products", "scaled_products"],
    "Transformers": ["attention", "serving", "transformer"],
    "Conversion": ["conversion", "scaled_conversion"],
}


def family_of(operator: Operator) -> str:
    module = operator.reference.function.__module__.rpartition(".")[2]
    [family] = [name for name, modules in FAMILIES.items() if module in modules]
    return family


def tensor_line(operator: Operator, name: str) -> str:
    _, shape, dtypes, notes = tensor_cells(operator.signature, name)
    dtypes = dtypes.replace(" ".join(FLOATS), "floats").replace(" ".join(INTEGERS), "integers")
    within = "from {} to {}".format(*operator.ranges[name]) if name in operator.ranges else ""
    facts = "; ".join(filter(None, [f"`{shape}`" if shape else "", dtypes, notes, within]))
    return f"`{name}`: {facts}" if facts else ""


def entry(operator: Operator, has_gradients: bool) -> dict[str, object]:
    signature = operator.signature
    lines = [tensor_line(operator, name) for name in signature.tensors]
    if signature.opt_in:
        lines.append(f"Only a kernel that names it gets `{'`, `'.join(signature.opt_in)}`.")
    if has_gradients:
        lines.append(f"Gradients: `{operator.name}{GRADIENT_SUFFIX}`")
    # Outside code, Markdown would take a product's star for emphasis.
    doc = re.sub(r"(`[^`]*`)|\*", lambda found: found[1] or r"\*", inspect.cleandoc(signature.doc))
    call = call_text(signature, operator.name, signature.inputs)
    return {"name": operator.name, "call": call, "doc": doc, "lines": [*filter(None, lines)]}


def page() -> str:
    known = all_operators()
    builtin = [o for o in known.values() if o.signature.builtin and not o.forward]
    families: dict[str, list[dict[str, object]]] = {name: [] for name in FAMILIES}
    for operator in sorted(builtin, key=lambda operator: operator.name):
        has_gradients = operator.name + GRADIENT_SUFFIX in known
        families[family_of(operator)].append(entry(operator, has_gradients))
    text = Path(__file__).with_suffix(".md.jinja").read_text()
    return Template(text, trim_blocks=True).render(families=families, count=len(builtin))


if __name__ == "__main__":
    print(page(), end="")
