"""What the judge and every worker must agree on, so that their models are built alike."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from valfw.problems.source import Sizes, run_file


@dataclass(frozen=True)
class Conditions:
    problem: Path
    sizes: Sizes = field(default_factory=dict)
    seed: int = 0
    device: str = "cpu"
    # Products of f32 tensors may round their operands to TF32.
    tf32: bool = False
    # Seconds for each call, if the user set a limit.
    timeout: float | None = None

    def module(self) -> ModuleType:
        torch.manual_seed(self.seed)
        return run_file(self.problem, "valfw_problem", self.sizes)

    def init_inputs(self, module: ModuleType) -> list[Any]:
        torch.manual_seed(self.seed)
        return [*self.moved(module.get_init_inputs())]

    def build(self, model: Callable[..., torch.nn.Module], arguments: list[Any]) -> torch.nn.Module:
        """Models that draw their parameters in the same order get the same values."""
        torch.manual_seed(self.seed)
        return model(*arguments).to(self.device)

    def moved(self, values: Any) -> Any:
        return tree_map_only(torch.Tensor, lambda tensor: tensor.to(self.device), values)
