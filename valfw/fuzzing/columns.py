"""Changes the columns of a row that are not sizes: dtypes, fills, layout and memory."""

from valfw.fuzzing.dice import Dice
from valfw.fuzzing.targets import Target
from valfw.fuzzing.vocabulary import Vocabulary
from valfw.generation.quants import quant_columns
from valfw.model.binding import Binding
from valfw.model.case import Row
from valfw.names import QUANTISED, VARIED_FILLS
from valfw.planning.expand import Infer, overwritable
from valfw.syntax.values import kind_of

# Ordinary values show most faults best, and sums of small integers must be exact at any length.
_FILLS = (*VARIED_FILLS, *["uniform"] * 5, "integers", "normal", "positive", "ones")
_EXACT_FILLS = ("integers", "integers", "ones")


class ColumnChanges:
    def __init__(self, target: Target, vocabulary: Vocabulary, infer: Infer, dice: Dice) -> None:
        self._signature, self._kernel = target.signature, target.capabilities
        self._vocabulary, self._infer, self._dice = vocabulary, infer, dice

    def retyped(self, row: Row) -> Row:
        dice, signature, dtypes = self._dice, self._signature, self._vocabulary.dtypes
        lead = dice.pick(dtypes[signature.lead])
        before = Binding(signature, row).dtype(signature.lead)
        row = {c: value for c, value in row.items() if not self._is_of_dtype(c)} | {"dtype": lead}
        # The dtypes that a user's row gives to other tensors stay, or follow the lead as they did.
        row |= {c: lead for c, value in row.items() if kind_of(c) == "dtype" and value == before}
        binding = Binding(signature, row)
        usual = binding.known_dtypes
        for name, options in dtypes.items():
            if name == signature.lead or name not in usual:
                continue
            is_free = not signature.specs[name].dtype_like or name in self._kernel.dtypes
            if is_free and (usual[name] not in options or dice.chance(0.25)):
                row[f"{name}.dtype"] = dice.pick(options)
        if lead in QUANTISED and dice.chance(0.5):
            row |= dice.pick(list(quant_columns(Binding(signature, row))))
        return row

    def _is_of_dtype(self, column: str) -> bool:
        """Whether it is dropped when the dtypes are drawn again."""
        tensor, _, kind = column.rpartition(".")
        if column in self._signature.attributes or kind not in ("dtype", "quant"):
            return False
        return kind == "quant" or self._signature.builtin or tensor in self._vocabulary.dtypes

    def varied(self, row: Row, exact: bool) -> Row:
        """`exact` favours the fills that show one term lost among very many."""
        row = self.refilled(row, _EXACT_FILLS if exact and self._dice.chance(0.4) else _FILLS)
        for _ in range(self._dice.pick((0, 0, 0, 1, 1, 2, 3))):
            row = self._reformed(row)
        if self._signature.has_layouts:
            row = self._with_layout(row)
        return self._in_place(row) if self._kernel.inplace and self._dice.chance(0.25) else row

    def moved(self, row: Row) -> Row:
        """Another memory form, another layout, or in place."""
        changes = [self._reformed] * 3
        if self._signature.has_layouts:
            changes.append(self._with_layout)
        if self._kernel.inplace:
            changes.append(self._in_place)
        return self._dice.pick(changes)(row)

    def refilled(self, row: Row, fills: tuple[str, ...] = _FILLS) -> Row:
        """One fill for all inputs, and now and then another for one of them."""
        dice, specs = self._dice, self._signature.specs
        is_pinned = self._vocabulary.is_pinned
        # A built-in operator takes every fill, whatever a row has pinned.
        keeps = not self._signature.builtin or dice.chance(0.5)
        row = {c: v for c, v in row.items() if kind_of(c) != "fill" or (keeps and is_pinned(c, v))}
        inputs = Binding(self._signature, row).inputs
        free = [name for name in inputs if specs[name].varied and f"{name}.fill" not in row]
        if "fill" in row or not free:
            return row
        if (fill := dice.pick(fills)) != "uniform":
            row["fill"] = fill
        if len(free) > 1 and dice.chance(0.3):
            row[f"{dice.pick(free)}.fill"] = dice.pick(fills)
        return row

    def _reformed(self, row: Row) -> Row:
        """A memory form for one tensor, or for all that take it."""
        binding = Binding(self._signature, row)
        names = self._placed(binding)
        name = self._dice.pick(names)
        form = self._dice.pick(self._forms(binding, name) or ["contiguous"])
        # One far tensor is as much as a device can hold.
        chosen = names if form != "far" and self._dice.chance(0.25) else [name]
        return row | {f"{n}.memory": form for n in chosen if form in self._forms(binding, n)}

    def _placed(self, binding: Binding) -> list[str]:
        """The tensors that valfw lays out."""
        outputs = [] if self._kernel.returns else binding.outputs
        return [name for name in [*binding.inputs, *outputs] if name != binding.overwriting]

    def _forms(self, binding: Binding, name: str) -> list[str]:
        signature, forms = self._signature, list(self._kernel.memory[name])
        if name == binding.inplace:
            forms = [form for form in forms if form in self._kernel.memory[signature.outputs[0]]]
        is_written = name in signature.results or name == binding.inplace
        repeats = signature.specs[name].repeatable and not is_written
        return [form for form in forms if repeats or form != "broadcast"]

    def _with_layout(self, row: Row) -> Row:
        return row | {"layout": self._dice.pick(self._kernel.layouts)}

    def _in_place(self, row: Row) -> Row:
        """Or no longer so. `fitted` takes it back if the output cannot lie on that input."""
        if "inplace" in row or not self._signature.outputs:
            return {column: value for column, value in row.items() if column != "inplace"}
        inputs, specs = Binding(self._signature, row).inputs, self._signature.specs
        own_memory = f"{self._signature.outputs[0]}.memory"
        name = self._dice.pick([name for name in inputs if specs[name].varied] or inputs)
        return {c: value for c, value in row.items() if c != own_memory} | {"inplace": name}

    def fitted(self, row: Row) -> Row:
        """With a layout and memory that the kernel takes, and no column that says nothing."""
        signature, kernel, row = self._signature, self._kernel, dict(row)
        if (name := row.pop("inplace", None)) and kernel.inplace:
            row |= {"inplace": name} if name in overwritable(signature, row, self._infer) else {}
        binding = Binding(signature, row)
        if signature.has_layouts and binding.layout not in kernel.layouts:
            row["layout"] = kernel.layouts[0]
        for name in [*binding.inputs, *binding.outputs]:
            forms = self._forms(binding, name)
            if forms and binding.memory(name) not in forms and name != binding.overwriting:
                row[f"{name}.memory"] = forms[0]
        absent = set(signature.tensors) - {*binding.inputs, *binding.outputs}
        plain = {"layout": "NCHW"}
        plain |= {f"{name}.memory": row.get("memory", "contiguous") for name in signature.tensors}
        return {
            column: value
            for column, value in row.items()
            if (column not in plain or value != plain[column])
            and (column.rpartition(".")[0] not in absent or kind_of(column) == "present")
        }
