"""Parameters, modes and inputs: what a right solution may do, and what a problem may be."""

import pytest

from valfw.errors import SpecError, UsageError
from valfw.problems.verdict import TORCH_ALONE

LAYERS = "self.linear, self.norm = nn.Linear(columns, columns), nn.LayerNorm(columns)"
ONES, ZEROS = "nn.Parameter(torch.ones(columns))", "nn.Parameter(torch.zeros(columns))"


@pytest.fixture(scope="module")
def layers(problem):
    return problem("self.norm(self.linear(x))", init=LAYERS)


def test_parameters_of_other_names_and_in_another_order_are_shared(layers):
    init = f"""
        self.shift, self.scale = {ZEROS}, {ONES}
        self.b = nn.Parameter(torch.randn(columns))
        self.matrix = nn.Parameter(torch.randn(columns, columns))
    """
    body = "return F.layer_norm(x @ self.matrix.T + self.b, [columns], self.scale, self.shift)"
    assert layers.forward(body, init).status == "passed"


def test_tensors_that_start_alike_are_paired_in_order_whatever_their_numbers(problem):
    norms = "self.norms = nn.Sequential(nn.LayerNorm(columns), nn.LayerNorm(columns))"
    init = f"self.gamma1, self.gamma2, self.beta1, self.beta2 = {ONES}, {ONES}, {ZEROS}, {ZEROS}"
    body = """
        x = F.layer_norm(x, [columns], self.gamma1, self.beta1)
        return F.layer_norm(x, [columns], self.gamma2, self.beta2)
    """
    assert problem("self.norms(x)", init=norms).forward(body, init).status == "passed"


def test_a_solution_may_keep_a_transposed_copy_and_cache_on_its_first_call(layers):
    init = """
        linear, self.norm = nn.Linear(columns, columns), nn.LayerNorm(columns)
        self.weight, self.bias = nn.Parameter(linear.weight.T.contiguous()), linear.bias
    """
    body = """
        self.cached = getattr(self, "cached", self.norm.weight.clone())
        return F.layer_norm(x @ self.weight + self.bias, [columns], self.cached, self.norm.bias)
    """
    assert layers.forward(body, init).status == "passed"


@pytest.mark.parametrize(("folded", "check"), [(0.5, None), (0.4, "values")])
def test_a_constructor_may_fold_a_constant_into_a_bias(problem, folded, check):
    linear = "self.linear = nn.Linear(columns, columns)"
    init = f"{linear}\nself.linear.bias.data -= {folded}"
    verdict = problem("self.linear(x) - 0.5", init=linear).forward("return self.linear(x)", init)
    assert verdict.check == check


def test_a_constructor_may_fold_a_batch_norm_into_a_layer(problem):
    given = f"{LAYERS.replace('LayerNorm', 'BatchNorm1d')}; self.scale = {ONES}"
    init = f"""
        self.scale = {ONES}
        self.linear, self.norm = nn.Linear(columns, columns), nn.BatchNorm1d(columns)
        fused = nn.utils.fuse_linear_bn_eval(self.linear.eval(), self.norm.eval())
        self.fused = [fused.weight * self.scale[:, None], fused.bias * self.scale]
        self.eval()
    """
    result, body = "self.norm(self.linear(x)) * self.scale", "return F.linear(x, *self.fused)"
    verdict = problem(result, init=given, evaluate=True).forward(body, init)
    assert (verdict.status, verdict.notes) == ("passed", [TORCH_ALONE])
    verdict = problem(result, init=given).forward(body, init)
    assert verdict.status == "failed"
    assert "it puts itself in eval mode" in verdict.notes[0]


def test_a_constructor_that_folds_may_also_fill_a_parameter_late(problem):
    given = f"self.scale, self.shift = {ONES}, {ZEROS}"
    init = f"""
        self.scale, self.shift = {ONES}, nn.Parameter(torch.empty(columns))
        self.doubled = 2 * self.scale.detach()
        nn.init.zeros_(self.shift)
    """
    bench = problem("x * (2 * self.scale) + self.shift", init=given)
    assert bench.forward("return x * self.doubled + self.shift", init).status == "passed"


def test_a_solution_that_is_wrong_only_at_first_gets_no_second_try(layers):
    body = "calls.append(x)\nreturn self.norm(self.linear(x)) + (len(calls) == 1)"
    assert layers.forward(body, LAYERS, before="calls = []").check == "values"


def test_a_solution_that_ignores_a_norms_weight_is_told_so(layers):
    verdict = layers.forward("return F.layer_norm(self.linear(x), [columns])")
    assert verdict.check == "parameters"
    assert "right only for the initial values of norm.weight, norm.bias" in verdict.notes[0]


def test_parameters_that_cannot_be_matched_are_named(layers):
    init = "self.linear = nn.Linear(columns, columns)\nself.both = nn.Parameter(torch.ones(80))"
    verdict = layers.forward(
        "return F.layer_norm(self.linear(x), [columns], *self.both.chunk(2))", init
    )
    assert verdict.check == "parameters"
    assert "matches the reference's norm.weight, norm.bias" in verdict.notes[0]


def test_batch_norm_trains_unless_told_otherwise(problem):
    given = {"result": "self.norm(x)", "init": "self.norm = nn.BatchNorm1d(columns)"}
    init = f"self.gamma, self.beta = {ONES}, {ZEROS}"
    body = "return F.batch_norm(x, None, None, self.gamma, self.beta, training=True)"
    training, evaluating = problem(**given), problem(**given, evaluate=True)
    assert training.forward(body, init).status == "passed"
    assert training.forward(f"{body} * 2", init).check == "values"
    assert "norm.running_mean, norm.running_var" in evaluating.forward(body, init).notes[0]
    assert evaluating.forward("return self.norm(x)").status == "passed"


@pytest.mark.parametrize(
    ("reference", "solution", "said"),
    [
        ("F.gelu(x)", "F.gelu(x, approximate='tanh')", "by the tanh approximation, and"),
        ("nn.GELU('tanh')(x)", "F.gelu(x)", "by erf, and"),
        ("F.gelu(x)", "F.gelu(x) + 2e-4", None),
    ],
)
def test_the_other_form_of_gelu_is_named(problem, reference, solution, said):
    verdict = problem(f"{reference}.mean(1)").forward(f"return ({solution}).mean(1)")
    assert verdict.check == "values"
    assert [said in note for note in verdict.notes] == ([True] if said else [])


def test_dropout_puts_both_models_in_eval_mode(problem):
    bench = problem("self.drop(x).tanh()", init="self.drop = nn.Dropout(0.5)")
    verdict = bench.forward("return self.drop(x).tanh()")
    assert verdict.status == "passed"
    assert "eval mode" in verdict.notes[-1]


@pytest.mark.parametrize(
    ("result", "inputs", "valid"),
    [
        ("x + y", "torch.rand(shape).triu(), 2.5", "not x.tril(-1).any() and y == 2.5"),
        (
            "F.cross_entropy(x, y)",
            "torch.rand(shape), (torch.rand(rows) * 9).long()",
            "y.min() >= 0",
        ),
        ("x * y.log()", "torch.rand(shape), torch.rand(shape) + 1e-6", "y.min() > 0"),
        ("x * y", "torch.rand(shape), torch.rand(shape).softmax(1)", "abs(y[0].sum() - 1) < 0.01"),
        ("x * y", "torch.rand(columns, rows).T, torch.rand(())", "x.stride(0) == 1"),
    ],
)
def test_values_vary_and_stay_valid(problem, result, inputs, valid):
    bench = problem(result, inputs)
    assert bench.forward(f"assert {valid}\nreturn {result}").status == "passed"
    assert bench.forward(f"x = x.abs()\nreturn {result}").case == "values of both signs"


def test_a_solution_may_overwrite_its_input_if_the_reference_does(problem):
    bench = problem("x.relu_() + 1, x.sum(1)")
    assert bench.forward("return x.clamp_(min=0) + 1, x.sum(1)").status == "passed"
    assert bench.forward("return x + 1, x.sum(1)").check == "values"


def test_a_problem_that_a_constant_passes_is_noted(problem):
    verdict = problem("x[:, :1].softmax(1)").forward("return torch.ones(rows, 1)")
    assert any("proves little" in note for note in verdict.notes)


def test_a_problem_whose_result_does_not_depend_on_its_inputs_is_noted(problem):
    bench = problem("self.norm(x)", init="self.norm = nn.GroupNorm(columns, columns)")
    verdict = bench.forward("return self.norm.bias.expand(shape)")
    assert "does not depend on its inputs" in verdict.notes[-1]


def test_sizes_that_derive_from_a_set_one_follow_it(problem):
    verdict = problem("x", sizes={"rows": 3}).forward("return x[0]")
    assert "expected (3, 40)" in verdict.message


@pytest.mark.parametrize(
    ("sizes", "cause"),
    [
        ({"row": 3}, "no such name at its top level; did you mean 'rows'"),
        ({"Model": 3}, "no such name"),
        ({"shape": 3}, r"has a value like \(6, 40\), not 3"),
        ({"rows": 2.5}, "has a value like 6"),
    ],
)
def test_a_size_that_does_not_fit_is_refused(problem, sizes, cause):
    with pytest.raises(UsageError, match=cause):
        problem("x", sizes=sizes)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"result": "x +"}, r"problem.py:16: SyntaxError"),
        ({"result": "x @ x"}, r"problem.py:16: RuntimeError"),
        ({"result": "{'a': x}"}, "must return a tensor"),
        ({"result": "x + torch.rand(shape)"}, "another result when it is called again"),
        ({"result": "x", "inputs": "exit(3)"}, "SystemExit"),
        ({"result": "x", "sizes": {"rows": 2**30}}, "make it smaller with --set"),
    ],
)
def test_a_bad_problem_is_refused_with_its_cause(problem, given, cause):
    with pytest.raises(SpecError, match=cause):
        problem(**given)
