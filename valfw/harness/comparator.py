"""Judges a kernel's results against an answer, honouring what the kernel declares."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from valfw.bounds.precision import Precision
from valfw.compare import diagnose, wording
from valfw.compare.judge import Expected, judge
from valfw.compare.reference_result import ReferenceResult
from valfw.errors import BadRow, Failed, raised
from valfw.harness.context import CaseContext, assertion_text
from valfw.model.case import Allowance
from valfw.model.ids import digest
from valfw.operators.contract import widened
from valfw.tensors.dtypes import Array, is_float, name_of
from valfw.tensors.info import TensorInfo


class Mismatch(NamedTuple):
    """The wrong elements of one output, as a flat mask."""

    output: int
    wrong: Array
    # Those that other values get wrong, where that was tried.
    again: Array | None = None


class Comparator:
    def __init__(
        self, trial: CaseContext, inputs: Sequence[TensorInfo], outputs: Sequence[TensorInfo]
    ):
        assert trial.kernel
        self.trial, self.outputs, kernel = trial, outputs, trial.kernel
        widths = {info.dtype.itemsize for info in (*inputs, *outputs) if is_float(info.dtype)}
        half = any(info.dtype == np.float16 for info in inputs)
        self.precision = Precision(widths == {8}, kernel.flush_to_zero, kernel.matmul_inputs, half)
        allowances = kernel.offer.tolerance
        self.added = [allowances.get(name_of(info.dtype)) for info in outputs]
        auto = trial.case.tolerance == "auto"
        self.allowance = next(filter(None, self.added), None) if auto else None
        self.used = 0.0

    def expected(self, answer: ReferenceResult, output: int) -> Expected:
        dtype, tolerance = self.outputs[output].dtype, self.trial.case.tolerance
        return answer.expected(output, dtype, tolerance, self.precision, self.added[output])

    def miss(self, answer: ReferenceResult, results: Sequence[Array]) -> Mismatch | None:
        """Raises Failed itself if the operator has a `check` of its own."""
        if self.trial.operator.check:
            self._own_check(answer, results)
            return None
        for i, result in enumerate(results):
            wrong, used = judge(result, self.expected(answer, i))
            if wrong is not None and self.precision.flush_to_zero:
                other = judge(result, self.expected(answer.flushed, i)).wrong
                wrong = None if other is None or not (wrong & other).any() else wrong & other
            if wrong is not None:
                return Mismatch(i, wrong)
            self.used = max(self.used, used)
        return None

    def weak(self, answer: ReferenceResult) -> bool:
        key = self.trial.case.tolerance, self.precision
        return not self.trial.operator.check and all(
            answer.weak(self.expected(answer, i), (i, info.dtype, self.added[i], *key))
            for i, info in enumerate(self.outputs)
        )

    def bound(self, *answers: ReferenceResult) -> str:
        operator, tolerance = self.trial.operator, self.trial.case.tolerance
        if operator.check:
            return "check"
        if tolerance != "auto":
            return "explicit" if isinstance(tolerance, Allowance) else "exact"
        if operator.exact or operator.bound:
            return "exact" if operator.exact else "given"
        return "estimated" if any(answer.untracked for answer in answers) else "derived"

    def failure(
        self,
        check: str,
        what: str,
        answer: ReferenceResult,
        results: Sequence[Array],
        miss: Mismatch,
        why: str = "",
    ) -> Failed:
        """`what` says what the wrong elements are, such as "wrong" or "unwritten"."""
        signature = self.trial.operator.signature
        got, expected = results[miss.output], self.expected(answer, miss.output)
        name, wrong = signature.outputs[miss.output], miss.wrong.reshape(got.shape)
        count, sources = int(wrong.sum()), self._sources(answer, got.shape)
        worst = wording.worst_index(got, expected, wrong)
        at_worst = {tensor: array.flat[worst] for tensor, array in sources.items()}

        axes = "NCHW"[-got.ndim :] if signature.has_layouts else ""
        again = None if miss.again is None else miss.again.reshape(got.shape)
        found = [diagnose.by_place(wrong, axes, again)]
        if check == "values":
            right = expected.rounded(expected.values).astype(np.float64)
            arrays = [*sources.values()]
            found.append(diagnose.by_value(got.astype(np.float64), right, wrong, got.dtype, arrays))
            if found[1].startswith(diagnose.AT_SPECIALS):  # the fill chose where those lie
                del found[0]
        head = wording.how_many(count, got.size) + (f" of {name}" if results[1:] else "")
        head += f" {'is' if count == 1 else 'are'} {what} ({100 * count / got.size:.3g}%)"
        lines = ["; ".join([head, *filter(None, found)])]
        lines.append(f"worst  {wording.worst_line(name, got, expected, worst, at_worst)}")
        if why:
            lines.append(f"why    {why}")
        if answer.untracked:
            lines.append(
                f"bound  estimated, not derived, because of the reference: {answer.untracked}"
            )
        witness = {f"{n}.fill": {"values": [widened(v).item()]} for n, v in at_worst.items()}
        return Failed(
            check,
            "\n  ".join(lines + self._save(answer, results)),
            bound=self.bound(answer),
            allowance=self.allowance,
            error_map=wording.error_map(wrong),
            witness=witness or None,
        )

    def _sources(self, answer: ReferenceResult, shape: tuple[int, ...]) -> dict[str, Array]:
        """The inputs behind each element, if the operator is elementwise."""
        operator = self.trial.operator
        if not operator.elementwise:
            return {}
        arrays = (a.reshape(()) if a.size == 1 else a for a in answer.inputs)
        pairs = zip(operator.signature.inputs, arrays, strict=True)
        return {name: np.broadcast_to(array, shape) for name, array in pairs}

    def _own_check(self, answer: ReferenceResult, results: Sequence[Array]) -> None:
        check: Any = self.trial.operator.check
        try:
            verdict = check(*map(widened, [*answer.inputs, *results]), **answer.attributes)
            if verdict is None or np.all(verdict):
                return
            why = "it returned False"
        except (AssertionError, IndexError) as error:  # a wild index is the kernel's doing
            why = assertion_text(error)
        except Exception as error:
            raise BadRow(f"check= failed: {raised(error)}") from error
        lines = [f"the operator's check rejects the result: {why}", *self._save(answer, results)]
        raise Failed("values", "\n  ".join(lines), bound="check")

    def _save(self, answer: ReferenceResult, results: Sequence[Array]) -> list[str]:
        if not self.trial.save:
            return []
        case, signature = self.trial.case, self.trial.operator.signature
        names = [*signature.tensors, *(f"{name}_expected" for name in signature.outputs)]
        # An .npz file cannot name bf16, and float32 holds it exactly.
        arrays: dict[str, Any] = {
            name: array.astype(np.float32) if name_of(array.dtype) == "bf16" else array
            for name, array in zip(names, [*answer.inputs, *results, *answer.results], strict=True)
        }
        path = Path(self.trial.save, f"{digest(f'{case.seed} {case.id}')}.npz")
        np.savez(path, **arrays)
        return [f"saved  {path}"]
