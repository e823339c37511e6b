"""An operator as suites and kernels see it: its tensors, attributes and rules."""

from typing import Any, NamedTuple

from msgspec import Struct

from valfw.model.patterns import Pattern
from valfw.syntax.expressions import Condition

# The rules that need no condition: the patterns, the reference, and what a row says of outputs.
IMPLIED_RULES = ("shape", "reference", "output_shape", "output_dtype")


class Attribute(Struct, frozen=True):
    """`type` is built from builtins alone, or is the text "dtype". Values are as in a row."""

    type: Any
    default: Any = None
    required: bool = False
    # What a generated suite tries.
    choices: tuple[Any, ...] = ()


class TensorSpec(Struct, frozen=True):
    shape: Pattern | None = None
    # Those that it may have. None listed means any.
    dtypes: tuple[str, ...] = ()
    # It may have these too, but a generated suite tries them only on kernels that list them.
    further_dtypes: tuple[str, ...] = ()
    # The tensor or attribute that gives it its dtype.
    dtype_like: str = ""
    optional: bool = False
    # The column `fill`, and `vary`, apply to it. They leave indices and the like alone.
    varied: bool = True
    # Its values stay valid when one slice is repeated, as the form `broadcast` does.
    repeatable: bool = True
    # It follows the column `layout`.
    has_layout: bool = False
    # The tensor whose gradient it is. It has that one's shape and dtype, if that holds floats.
    gradient_of: str = ""
    # For a bias, the two inputs whose products it is added to.
    factors: tuple[str, ...] = ()

    def admits(self, dtype: object) -> bool:
        return not self.dtypes or dtype in self.dtypes or dtype in self.further_dtypes

    @property
    def default_dtype(self) -> str:
        return "f32" if "f32" in self.dtypes or not self.dtypes else self.dtypes[0]


class Rule(NamedTuple):
    """Several may share a name."""

    name: str
    condition: Condition


class Signature(Struct, frozen=True):
    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    specs: dict[str, TensorSpec]
    attributes: dict[str, Attribute]
    # The input that the columns `dtype` and `shape`, and a kernel's list of dtypes, are about.
    lead: str
    mutates: tuple[str, ...] = ()
    # Attributes that a kernel gets only if it names them. The others run with their defaults.
    opt_in: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()
    # The named dimensions of the inputs, each with its default size or None.
    dimensions: dict[str, int | None] = {}
    has_layouts: bool = False
    elementwise: bool = False
    builtin: bool = False
    doc: str = ""
    # The file and line of its reference.
    source: str = ""

    @property
    def tensors(self) -> tuple[str, ...]:
        return self.inputs + self.outputs

    @property
    def results(self) -> tuple[str, ...]:
        """The tensors that are judged."""
        return self.outputs + self.mutates

    @property
    def is_unary(self) -> bool:
        return self.elementwise and len(self.inputs) == len(self.outputs) == 1

    @property
    def keywords(self) -> list[str]:
        """What every kernel gets after its tensors."""
        attributes = [name for name in self.attributes if name not in self.opt_in]
        return [*attributes, "layout"] if self.has_layouts else attributes

    @property
    def optional_keywords(self) -> list[str]:
        """What a kernel gets only if it names it."""
        taken = {*self.attributes, *self.tensors}
        return [*self.opt_in, *(name for name in ("quant", "packed") if name not in taken)]

    @property
    def weights(self) -> set[str]:
        """The second factor of each bias."""
        return {spec.factors[1] for spec in self.specs.values() if spec.factors}

    @property
    def rule_names(self) -> list[str]:
        return list(dict.fromkeys([*(rule.name for rule in self.rules), *IMPLIED_RULES]))

    @property
    def names(self) -> list[str]:
        """What a condition may read."""
        facts = ("shape", "ndim", "size", "dtype", "fill", "memory", "present")
        of_tensors = [f"{tensor}.{fact}" for tensor in self.inputs for fact in facts]
        of_tensors += [f"{tensor}.memory" for tensor in self.outputs]
        general = ["shape", "dtype", "fill", "memory", "layout", "inplace"]
        return [*self.dimensions, *self.attributes, *general, *of_tensors]
