"""`benchmarks.solutions` and `benchmarks.published`, on stand-ins for KernelBench's problems."""

import json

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


def test_published_compares_the_judges_on_the_fastest_solution(sample, table, checkout, needs):
    needs("torch")
    entries = [{"torch_speedup": 1, "file": "missing"}, {"torch_speedup": 2, "file": "identity"}]
    index = {"Level 1: 19_ReLU": entries, "Level 1: 20_Large": entries, "Level 1: 21_None": []}
    large = PROBLEM.format(function="relu")
    small = large.replace("4096", "4").replace("393216", "64")
    identity = "class ModelNew(Model):\n    def forward(self, x):\n        return x"
    checkout.write("clone/docs/assets/data.json", json.dumps(index))
    checkout.write("clone/docs/assets/problems/l1_p19.py", small)
    checkout.write("clone/docs/assets/problems/l1_p20.py", large)
    checkout.write("clone/docs/assets/solutions/identity.py", identity)
    text = sample("published clone --device cpu")
    assert "1/19: failed on values of both signs" in text
    assert table(text) == {
        "valfw": ["KernelBench passes", "KernelBench fails"],
        "values": ["1", "0"],
    }
