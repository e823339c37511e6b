"""Gives each solution to one problem its verdict. Only this process holds right results."""

import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from msgspec import structs

from valfw.backends.kernel import Options, declare
from valfw.compare.reference_result import ReferenceResult
from valfw.engine.forks import ForkServer
from valfw.errors import Failed, SpecError, UsageError, ValfwError, text_of
from valfw.fixtures.further_calls import under
from valfw.fixtures.run import Run
from valfw.harness.comparator import Comparator
from valfw.harness.context import CaseContext
from valfw.harness.harness import FIRST, Harness, checked_results
from valfw.model.case import Bound, Case, Outcome, Timing, printable
from valfw.model.failure import Circumstance
from valfw.names import ERROR, EXAMPLE
from valfw.problems.conditions import Conditions
from valfw.problems.gelu import note_on_gelu
from valfw.problems.messages import failure_text, shortened
from valfw.problems.problem import Problem, Trial
from valfw.problems.runner import Loaded, Plain
from valfw.problems.solution import Solution
from valfw.problems.source import require_sizes
from valfw.problems.turns import Baseline
from valfw.problems.verdict import TORCH_ALONE, Time, Verdict
from valfw.report.formatting import first_line, some
from valfw.settings import Settings
from valfw.tensors.dtypes import Array, Tensors
from valfw.timing.series import ratio
from valfw.worker.clock import Clock
from valfw.worker.loading import explained
from valfw.worker.process_state import ProcessState
from valfw.worker.watch import CaseWatch, patience

# The limit on loading a solution, compiling aside: so many times `--timeout`, or else seconds.
_LOAD_FACTOR, _LOAD_SECONDS = 4, 60.0


class Judge:
    def __init__(
        self,
        conditions: Conditions,
        forks: ForkServer,
        vary_sizes: bool = False,
        evaluate: bool = False,
    ) -> None:
        """Raises UsageError for a size that the problem lacks, and SpecError for a bad problem."""
        self._conditions, self._forks = conditions, forks
        self._load_limit = (
            _LOAD_FACTOR * conditions.timeout if conditions.timeout else _LOAD_SECONDS
        )
        self._settings = Settings(Path.cwd(), Path.cwd())
        with self._problems_own():
            if conditions.sizes:
                written = replace(conditions, sizes={}).module()
                require_sizes(conditions.problem, written, conditions.sizes)
            self._problem = Problem(conditions, vary_sizes, evaluate)
            self._problem.trials[0].data  # noqa: B018  (a reference that fails does so now)
        self._baseline = Baseline(self._reference_worker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._baseline.close()

    def verdict(self, path: Path) -> Verdict:
        start, verdict = time.monotonic(), Verdict(printable(str(path)), "passed")
        solution = self._solution()
        try:
            with redirect_stdout(sys.stderr), np.errstate(all="ignore"):
                self._judge(solution, path, verdict)
        except Failed as error:
            verdict.status, verdict.check = "failed", error.failure.check
            verdict.severity = error.failure.severity
            verdict.message = failure_text(error.failure, error.bound or Bound())
        except ValfwError as error:
            verdict.status, verdict.check, verdict.message = "error", ERROR, text_of(error)
        except (MemoryError, torch.OutOfMemoryError):
            verdict.status, verdict.check = "error", ERROR
            verdict.message = "valfw ran out of memory; make the problem smaller with --set"
        except Exception:
            verdict.status, verdict.check = "error", ERROR
            verdict.message = f"it could not be judged:\n{traceback.format_exc()}"
        verdict.message = verdict.message and shortened(verdict.message)
        verdict.notes += self._problem.notes
        verdict.output = shortened(solution.printed)
        verdict.seconds = round(time.monotonic() - start, 3)
        return verdict

    def _judge(self, solution: Solution, path: Path, verdict: Verdict) -> None:
        """Raises Failed, with the case that it was at left in the verdict."""
        problem = self._problem
        with solution:
            outcomes = [*self._outcomes(solution, self._load(solution, path), verdict)]
            verdict.case = "calls that are timed"
            self._start_timing(solution, solution.limit)
            own, reference = self._baseline.against(solution)
            self._check_timed(solution)
            verdict.case, verdict.time = None, _time_of(own)
            verdict.torch_only = self._is_torch_alone(solution)
        if isinstance(reference, Failed):
            why = first_line(failure_text(reference.failure, Bound(), "the reference"))
            verdict.notes.append(f"the reference could not be timed: {why}")
        else:
            verdict.reference_time = _time_of(reference)
            verdict.speedup = float(f"{ratio(reference, own).median:.4g}")
        verdict.notes += [TORCH_ALONE] if verdict.torch_only else []
        verdict.notes += _doubts(outcomes, problem)

    def _outcomes(self, solution: Solution, loaded: Loaded, verdict: Verdict) -> Iterator[Outcome]:
        for trial in self._problem.trials:
            verdict.case = trial.name
            try:
                if trial is self._problem.trials[0]:
                    yield self._first_outcome(solution, loaded, verdict)
                else:
                    yield self._outcome(solution, trial)
            except Failed as error:
                if error.failure.check == "values" and (note := self._on_gelu(solution, trial)):
                    verdict.notes.insert(0, note)
                raise

    def _first_outcome(self, solution: Solution, loaded: Loaded, verdict: Verdict) -> Outcome:
        """Wrong values may come from how it was given the parameters, and get a second try."""
        trial = self._problem.trials[0]
        try:
            return self._outcome(solution, trial)
        except Failed as error:
            if error.failure.check != "values":
                raise
            notes = [*self._suspicions(solution, loaded, error)]
            if not loaded.copied or not self._passes_once_constructed_again(solution):
                verdict.notes += notes
                raise
        return self._outcome(solution, trial)

    def _passes_once_constructed_again(self, solution: Solution) -> bool:
        reference = self._problem.trials[0].data.first
        if self._passes(solution, reference):  # it is wrong only at times
            return False
        with suppress(Failed):
            solution.ask("construct_again", self._load_limit)
            return self._passes(solution, reference)
        return False

    def _outcome(self, solution: Solution, trial: Trial) -> Outcome:
        try:
            run = Run(self._context(solution, trial), trial.description, trial.data)
            return run.outcome() if trial.draws > 1 else run.outcome_of_one_call()
        finally:
            self._problem.release(trial.data.first, trial.data.second)

    @contextmanager
    def _reference_worker(self) -> Iterator[Solution]:
        with self._solution() as reference:
            self._load(reference, None)
            limit = patience(self._conditions.timeout, self._problem.trials[0].data.elements)
            self._start_timing(reference, limit)
            yield reference

    def _start_timing(self, solution: Solution, limit: float) -> None:
        own, varied = ([self._plain(r.inputs) for r in sets] for sets in self._problem.timed)
        solution.ask("start_timing", own, varied, limit)

    def _check_timed(self, solution: Solution) -> None:
        own, varied = self._problem.timed
        for reference, kept in zip([*own, *varied], solution.ask("timed_results"), strict=True):
            try:
                with under(Circumstance("timed")):
                    self._compare_timed(solution, reference, kept)
            finally:
                self._problem.release(reference)

    def _compare_timed(
        self, solution: Solution, reference: ReferenceResult, kept: list[list[Array]]
    ) -> None:
        outputs = self._problem.trials[0].description.outputs_of(reference)
        comparator = self._comparator(solution, reference)
        for arrays in kept:
            results = checked_results(arrays, outputs)
            if mismatch := comparator.mismatch(reference, results):
                raise comparator.failure("values", reference, results, mismatch)

    def _solution(self) -> Solution:
        return Solution(self._conditions, self._settings, self._forks)

    def _load(self, solution: Solution, path: Path | None) -> Loaded:
        shared, training = self._problem.shared, self._problem.training
        loaded: Loaded = solution.ask("load", path, shared, training, self._load_limit)
        return loaded

    def _context(self, solution: Solution, trial: Trial) -> CaseContext:
        conditions, operator = self._conditions, trial.description.operator
        # Sums by atomic additions, which generated kernels are fond of, differ from call to call.
        options: Options = {"precision": "fast", "deterministic": False}
        if conditions.tf32:
            options["matmul_inputs"] = "tf32"
        if self._problem.changes_inputs:
            options["clobbers"] = [*trial.call.examples]
        code = solution.code_for(trial.call, operator.signature.inputs)
        kernel = declare(operator, code, options, True, ("contiguous", EXAMPLE))
        case = Case(trial.name, operator.name, solution.name, "run", trial.description.row)
        watch = CaseWatch(Clock(), conditions.timeout, ProcessState(), backend=solution)
        return CaseContext(case, operator, solution, kernel, watch, fences=False)

    def _suspicions(self, solution: Solution, loaded: Loaded, error: Failed) -> Iterator[str]:
        """Notes on where wrong values may come from. It may change the failure's check."""
        problem, names = self._problem, loaded.names
        if problem.training and not loaded.training and problem.depends_on_mode:
            yield "it puts itself in eval mode, while the reference is training; see --eval"
        lacking = [t.name for t in problem.shared if t.name not in names and problem.reads(t)]
        if lacking:
            error.failure = structs.replace(error.failure, check="parameters")
            yield (
                f"none of its parameters or buffers matches the reference's {some(lacking, 6)}; "
                "give each one the same shape, and the same name or the same initial values"
            )
        if renamed := [f"{own} for {name}" for name, own in names.items() if own != name]:
            yield f"its parameters were taken to be: {some(renamed, 12)}"
        if problem.as_constructed and self._passes(solution, problem.as_constructed):
            error.failure = structs.replace(error.failure, check="parameters")
            constant = [t.name for t in problem.shared if t.is_changed and problem.reads(t)]
            yield f"it is right only for the initial values of {some(constant, 6)}"

    def _on_gelu(self, solution: Solution, trial: Trial) -> str | None:
        if not self._problem.has_gelu:
            return None
        reference = trial.data.first

        def errors() -> list[Array]:
            results = self._results(solution, trial, reference)
            return [result - reference.results[name] for name, result in results.items()]

        with suppress(Failed):
            return note_on_gelu(partial(self._problem.eagerly, trial), errors)
        return None

    def _passes(self, solution: Solution, reference: ReferenceResult) -> bool:
        """In one call, on inputs like the first case's."""
        trial = self._problem.trials[0]
        try:
            results = self._results(solution, trial, reference)
            return not self._comparator(solution, reference).mismatch(reference, results)
        except Failed:
            return False
        finally:
            self._problem.release(reference)

    def _results(self, solution: Solution, trial: Trial, reference: ReferenceResult) -> Tensors:
        outputs = trial.description.outputs_of(reference)
        harness = Harness(self._context(solution, trial), trial.description, outputs)
        return harness.call(reference.inputs, FIRST)

    def _comparator(self, solution: Solution, reference: ReferenceResult) -> Comparator:
        trial = self._problem.trials[0]
        outputs = trial.description.outputs_of(reference)
        return Comparator(self._context(solution, trial), trial.description, outputs)

    def _is_torch_alone(self, solution: Solution) -> bool | None:
        """None if the solution does not bear being watched."""
        data = self._problem.trials[0].data
        inputs = map(self._plain, (data.first.inputs, data.second.inputs))
        with suppress(Failed):
            return bool(solution.ask("is_torch_alone", *inputs, solution.limit))
        return None

    def _plain(self, inputs: Tensors) -> list[Any]:
        call = self._problem.trials[0].call
        plain = {}
        for name, example in call.examples.items():
            layout = example.geometry(example.values.shape)
            is_own = layout and 0 not in example.strides
            plain[name] = Plain(inputs[name], example.strides if is_own else None)
        return call.arguments(plain)

    @contextmanager
    def _problems_own(self) -> Iterator[None]:
        """What it prints must not come between lines of JSON."""
        try:
            with redirect_stdout(sys.stderr):
                yield
        except UsageError:
            raise
        except (Exception, SystemExit) as error:
            text = text_of(explained(str(self._conditions.problem), error))
            raise SpecError(None, text) from None


def _doubts(outcomes: list[Outcome], problem: Problem) -> Iterator[str]:
    if all(outcome.weakness for outcome in outcomes):
        yield "the problem proves little: a constant would pass, or most results are unspecified"
    elif problem.ignores_inputs:
        yield "the problem proves little: at these sizes its result does not depend on its inputs"
    if untracked := next(filter(None, (outcome.bound.untracked for outcome in outcomes)), ""):
        yield f"the bound is estimated, not derived, because of the reference: {untracked}"


def _time_of(timing: Timing) -> Time:
    return Time(*(float(f"{t:.4g}") for t in (timing.median, timing.low, timing.high)))
