"""A problem in the judge's process: its reference, its cases and their right results."""

import gc
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from valfw.checking.call import parameter_names, read_call
from valfw.checking.modules import State, state_of
from valfw.checking.references import flattened, operator_for
from valfw.checking.subject import Subject
from valfw.compare.reference_result import ReferenceResult
from valfw.errors import BadRow
from valfw.harness.data import CaseData
from valfw.harness.description import Description
from valfw.operators.values import Request, Values
from valfw.problems.conditions import Conditions
from valfw.problems.gelu import calls_gelu
from valfw.problems.parameters import Shared, randomise
from valfw.problems.room import LARGE_ELEMENTS, elements_of, require_room
from valfw.problems.sizes import other_sizes
from valfw.problems.tape import alike
from valfw.problems.values import OWN, VARIED, Drawer, Kind
from valfw.tensors.dtypes import Array, Tensors
from valfw.tensors.torch_tensors import to_numpy, to_torch

# More than the sets of values that a problem draws, so that no two seeds share one.
_SEEDS = 64


@dataclass(frozen=True, eq=False)
class _Given(Values):
    draws: tuple[Array, ...]

    def _default(self, request: Request) -> Array:
        return self.draws[request.draw % len(self.draws)]


class Unseen(NamedTuple):
    own: list[ReferenceResult]
    varied: list[ReferenceResult]


class Trial:
    """One case. Its data keep their right results and bounds for every solution."""

    def __init__(self, name: str, subject: Subject, description: Description, draws: int) -> None:
        self.name, self.call, self.description, self.draws = name, subject.call, description, draws

    @cached_property
    def data(self) -> CaseData:
        with np.errstate(all="ignore"):
            data = CaseData(self.description, "", dict.fromkeys(self.description.inputs, ()), {})
        data.mirrored = False  # a triangular matrix is none when its rows are reversed
        return data


class Problem:
    """Raises whatever the problem's code does, and BadRow or ValueError if it is no reference."""

    def __init__(self, conditions: Conditions, vary_sizes: bool, evaluate: bool) -> None:
        self.conditions = conditions
        # What holds for every solution, and a pass does not show.
        self.notes: list[str] = []
        module = conditions.module()
        _require_format(module)
        require_room(module, conditions.device)
        self._seeds = iter(range(_SEEDS * conditions.seed, _SEEDS * (conditions.seed + 1)))
        self._drawer = Drawer(module.get_inputs)
        self._model = conditions.build(module.Model, conditions.init_inputs(module))
        twin = replace(conditions, seed=conditions.seed + 1)
        self.shared = randomise(
            self._model, twin.build(module.Model, conditions.init_inputs(module)), conditions.seed
        )
        self._example = example = self._drawer.own(next(self._seeds))
        if evaluate:
            self._model.eval()
        self.training = self._choose_mode(example) and not evaluate
        self._is_large = elements_of([example, self._repeatable_results(example)]) > LARGE_ELEMENTS
        self.changes_inputs = self._shield_inputs(example)
        # Of each kind of values. The first case always has two, to show what a solution keeps.
        self._draws = 1 if self._is_large else 2
        self.trials = [*self._trials(example)]
        if vary_sizes:
            resized = [*self._resized_trials()]
            self.trials += resized
            if not resized:
                self.notes.append("no other sizes were tried: none suits the same model")

    @cached_property
    def timed(self) -> Unseen:
        """For values that a solution meets only while it is being timed."""
        first, drawer = self.trials[0], self._drawer

        def results(draws: list[list[Any]]) -> list[ReferenceResult]:
            return [first.data.first.of(_arrays(first.call.names, draw)) for draw in draws]

        own = [drawer.own(next(self._seeds)) for _ in range(self._draws)]
        return Unseen(results(own), results(self._valid(drawer, VARIED[0], drawer.draws) or []))

    @cached_property
    def as_constructed(self) -> ReferenceResult | None:
        """The first case with the parameters' initial values, if those are others."""
        first = self.trials[0]
        names = [name for name in first.description.inputs if name not in first.call.examples]
        pairs = zip(names, self.shared, strict=True)
        initial = {name: tensor.initial for name, tensor in pairs if tensor.is_changed}
        return first.data.first.of(initial) if initial else None

    @cached_property
    def ignores_inputs(self) -> bool:
        """As a norm of groups with one element does, which small sizes may bring about."""
        first = self.trials[0].data.first.results
        others = (trial.data.second.results for trial in self.trials)
        return all(
            other[name].shape != result.shape or alike(to_torch(other[name]), to_torch(result))
            for other in others
            for name, result in first.items()
        )

    @cached_property
    def depends_on_mode(self) -> bool:
        """Whether a reference that is training would give other results in eval mode."""
        training = self._results(self._example)
        modes = {module: module.training for module in self._model.modules()}
        try:
            self._model.eval()
            return not all(map(alike, training, self._results(self._example)))
        finally:
            for module, mode in modes.items():
                module.training = mode

    @cached_property
    def has_gelu(self) -> bool:
        return calls_gelu(lambda: self._results(self._example))

    def release(self, *references: ReferenceResult) -> None:
        """The replays of a large result are several times its size, and so are not kept."""
        if self._is_large:
            for reference in references:
                reference.forget_replays()
            gc.collect()
            torch.cuda.empty_cache()  # for the solution's worker

    def reads(self, tensor: Shared) -> bool:
        """Whether the result depends on it. In training it does not on a running mean."""
        other = self.conditions.moved(to_torch(tensor.values + np.ones_like(tensor.values)))
        changed = self._results(self._example, {tensor.name: other})
        return not all(map(torch.equal, changed, self._results(self._example)))

    def eagerly(self, trial: Trial) -> list[Tensor]:
        """The results for its first values, in the reference's own dtypes."""
        inputs = trial.data.first.inputs
        tensors = {name: to_torch(inputs[name]) for name in trial.call.examples}
        return self._results(trial.call.arguments(tensors))

    def _results(self, inputs: list[Any], state: dict[str, Tensor] | None = None) -> list[Any]:
        """Eagerly. The inputs and the model's own tensors stay as they are."""
        return self._call(tree_map_only(Tensor, Tensor.clone, self.conditions.moved(inputs)), state)

    def _call(self, inputs: list[Any], state: dict[str, Tensor] | None = None) -> list[Any]:
        buffers = {name: buffer.clone() for name, buffer in self._model.named_buffers()}
        with torch.no_grad():
            result = torch.func.functional_call(self._model, buffers | (state or {}), tuple(inputs))
        results = flattened(result)
        parts = list(results) if isinstance(results, tuple) else [results]
        if not all(isinstance(part, Tensor) for part in parts):
            raise BadRow("its Model must return a tensor, or a flat tuple of them")
        return parts

    def _choose_mode(self, example: list[Any]) -> bool:
        """A new module is training, and KernelBench leaves it so. Dropout has no one result."""
        device = self.conditions.device
        before = _generator_state(device)
        self._results(example)
        if torch.equal(before, _generator_state(device)):
            return True
        self._model.eval()
        self.notes.append("both models are in eval mode, since the reference draws random numbers")
        return False

    def _repeatable_results(self, example: list[Any]) -> list[Tensor]:
        """A solution is called many times, so its right result must not depend on earlier calls."""
        buffers = {name: buffer.clone() for name, buffer in self._model.named_buffers()}
        first = [result.clone() for result in self._results(example, buffers)]
        if not all(map(alike, first, self._results(example, buffers))):
            raise BadRow("its Model gives another result when it is called again")
        return first

    def _shield_inputs(self, example: list[Any]) -> bool:
        """Whether the reference overwrites an input. If so, it gets copies from now on."""
        used = tree_map_only(Tensor, Tensor.clone, self.conditions.moved(example))
        self._call(used)
        # Comparing values would miss a ReLU in place, on inputs that happen to be positive.
        if not any(tensor._version for tensor in used if isinstance(tensor, Tensor)):
            return False
        self._model.register_forward_pre_hook(
            lambda _, inputs: tree_map_only(Tensor, Tensor.clone, inputs)
        )
        return True

    def _trials(self, example: list[Any]) -> Iterator[Trial]:
        draws = self._drawer.draws
        subject, description = self._describe(example)
        yield _trial(OWN.name, subject, description, example, self._drawer.own(next(self._seeds)))
        for kind in VARIED:
            if sets := self._valid(self._drawer, kind, draws):
                yield _trial(kind.name, subject, description, *sets)
            else:
                self.notes.append(f"{kind.name} were not tried: the problem takes none")

    def _resized_trials(self) -> Iterator[Trial]:
        for changes in other_sizes(self.conditions):
            sizes = {**self.conditions.sizes, **changes}
            drawer = Drawer(replace(self.conditions, sizes=sizes).module().get_inputs)
            sets = [drawer.own(next(self._seeds)) for _ in range(self._draws)]
            sets = self._valid(drawer, VARIED[0], drawer.draws) or sets
            name = " ".join(f"{size}={value!r}" for size, value in changes.items())
            yield _trial(f"other sizes, {name}", *self._describe(sets[0]), *sets)

    def _valid(self, drawer: Drawer, kind: Kind, count: int) -> list[list[Any]] | None:
        """Sets of inputs with as many of their `count` draws replaced as the reference takes.

        One that goes into a logarithm, say, is left as it is.
        """
        seeds = [next(self._seeds) for _ in range(self._draws)]

        def attempt(draws: list[int]) -> list[list[Any]] | None:
            with suppress(Exception):
                sets = [drawer.varied(kind, draws, seed) for seed in seeds]
                if all(r.isfinite().all() for inputs in sets for r in self._results(inputs)):
                    return sets
            return None

        if count and (found := attempt([*range(count)])):
            return found
        found, draws = None, list[int]()
        for draw in range(count):
            if sets := attempt([*draws, draw]):
                found, draws = sets, [*draws, draw]
        return found

    def _describe(self, example: list[Any]) -> tuple[Subject, Description]:
        call = read_call(self.conditions.moved(example), parameter_names(self._model), {})
        state = State(self._model, call.examples) if state_of(self._model) else None
        subject = Subject(self._model, self._model, call, {}, {}, state=state)
        operator = operator_for(self._model, call, {}, state, False, {})
        row = subject.example_row(operator.signature)
        del row["fill"]
        return subject, Description(operator, row)


def _trial(name: str, subject: Subject, like: Description, *draws: list[Any]) -> Trial:
    arrays = [_arrays(subject.call.names, draw) for draw in draws]
    for tensor, example in subject.call.examples.items():
        if any(draw[tensor].shape != example.values.shape for draw in arrays):
            raise BadRow(f"get_inputs gives {tensor} another shape each time")
    given = {tensor: _Given(tuple(draw[tensor] for draw in arrays)) for tensor in arrays[0]}
    operator = replace(like.operator, values=like.operator.values | given)
    return Trial(name, subject, Description(operator, like.row), len(draws))


def _arrays(names: tuple[str, ...], inputs: list[Any]) -> Tensors:
    pairs = zip(names, inputs, strict=True)
    return {name: to_numpy(t.contiguous()) for name, t in pairs if isinstance(t, Tensor)}


def _generator_state(device: str) -> Tensor:
    if device == "cpu":
        return torch.get_rng_state()
    state: Tensor = torch.get_device_module(device).get_rng_state(device)
    return state


def _require_format(module: ModuleType) -> None:
    for name in ("Model", "get_inputs", "get_init_inputs"):
        if not callable(getattr(module, name, None)):
            raise BadRow(f"it defines no {name}")
    if isinstance(module.Model, type) and not issubclass(module.Model, nn.Module):
        raise BadRow("its Model is no nn.Module")
