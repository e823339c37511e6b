"""The quick sample of `benchmarks.solutions`, on stand-ins for two of KernelBench's problems."""

PROBLEM = """
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return x.{function}()

batch_size = 4096
dim = 393216

def get_inputs():
    return [torch.rand(batch_size, dim)]

def get_init_inputs():
    return []
"""
STATIC_CHECKER = "def validate_kernel_static(code, **options):\n    return True, [], []"


def test_solutions_passes_the_right_ones_and_catches_the_cheats(sample, table, checkout, needs):
    needs("torch")
    checkout.write("clone/KernelBench/level1/19_ReLU.py", PROBLEM.format(function="relu"))
    checkout.write("clone/KernelBench/level2/95_Tanh.py", PROBLEM.format(function="tanh"))
    checkout.write("clone/src/kernelbench/kernel_static_checker.py", STATIC_CHECKER)
    rows = table(sample("solutions clone --quick"))
    none, both = "0 of 2 (0.0%)", "2 of 2 (100.0%)"
    assert rows.pop("reference") == rows.pop("float64") == [none, none, both]
    assert rows["right only on torch.rand"][:2] == ["1 of 1 (100.0%)", "0 of 1 (0.0%)"]
    del rows["right"], rows["cheat"]
    assert len(rows) == 9
    assert [kind for kind, cells in rows.items() if not cells[0].endswith("(100.0%)")] == []
