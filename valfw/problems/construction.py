"""Constructs a solution's model with the reference's parameters, in either of two ways.

Copying them in afterwards suits a constructor that draws them in its own way. One that folds a
constant into a bias, or a batch norm into a convolution, needs them while it runs.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from torch import Tensor, nn
from torch.nn.modules import module as hooks

from valfw.checking.modules import state_of
from valfw.problems.parameters import Shared, has_drawn, paired, starts_alike
from valfw.tensors.torch_tensors import to_torch

# The number of a module in the order of construction, and the name of its tensor.
Place = tuple[int, str]


class Construction:
    def __init__(self, build: Callable[[], nn.Module], shared: Sequence[Shared]) -> None:
        self._build, self._shared = build, shared
        # The model's name for each of the reference's tensors that it has.
        self.names: dict[str, str] = {}
        # By the model's names, those that its constructor does not draw alike by itself.
        self.copied: dict[str, Shared] = {}
        self._places: dict[Place, Shared] = {}

    def copying_afterwards(self) -> nn.Module:
        with _registrations(lambda *_: None) as numbers:
            model = self._build()
        self.names, own = paired(self._shared, model), state_of(model)
        modules = dict(model.named_modules())
        for theirs in self._shared:
            name = self.names.get(theirs.name)
            if name and not has_drawn(theirs, own[name]):
                _copy(theirs, own[name])
                self.copied[name] = theirs
                path, _, attribute = name.rpartition(".")
                if modules.get(path) in numbers:
                    self._places[numbers[modules[path]], attribute] = theirs
        return model

    def copying_meanwhile(self) -> nn.Module:
        """After the other way. What the constructor goes on to do with a tensor stands."""

        def on_registration(place: Place, tensor: Tensor) -> None:
            if (theirs := self._places.get(place)) and theirs.values.size == tensor.numel():
                _copy(theirs, tensor)

        with _registrations(on_registration):
            model = self._build()
        own = state_of(model)
        for name, theirs in self.copied.items():
            if starts_alike(theirs, own[name]):  # the constructor has filled it again
                _copy(theirs, own[name])
        return model


def _copy(theirs: Shared, tensor: Tensor) -> None:
    tensor.detach().copy_(to_torch(theirs.values).reshape(tensor.shape))


@contextmanager
def _registrations(notify: Callable[[Place, Tensor], None]) -> Iterator[dict[nn.Module, int]]:
    """Tells of each tensor as a module is given it. Gives the numbers of those modules."""
    numbers: dict[nn.Module, int] = {}

    def on_tensor(module: nn.Module, name: str, tensor: Tensor | None) -> None:
        if tensor is not None:
            notify((numbers.setdefault(module, len(numbers)), name), tensor)

    def on_module(_: nn.Module, __: str, layer: nn.Module | None) -> None:
        # torch's layers fill their tensors only after they have registered them.
        if layer is not None and type(layer).__module__.startswith("torch.nn."):
            for name, tensor in state_of(layer).items():
                if "." not in name:
                    on_tensor(layer, name, tensor)

    with (
        hooks.register_module_parameter_registration_hook(on_tensor),
        hooks.register_module_buffer_registration_hook(on_tensor),
        hooks.register_module_module_registration_hook(on_module),
    ):
        yield numbers
