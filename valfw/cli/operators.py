"""`valfw operators`: the contracts, from the terminal."""

import inspect

import click
from tabulate import tabulate

from valfw.cli.project import options, project_settings, without_kernels
from valfw.engine.supervisor import Supervisor
from valfw.errors import UsageError, suggest
from valfw.model.signature import Attribute, Signature


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@options("backend")
def operators(names: tuple[str, ...], **given: tuple[str, ...]) -> None:
    """List the operators, or show the signature, dtypes and rules of some."""
    with Supervisor(without_kernels(project_settings(**given))) as supervisor:
        known = supervisor.catalog().operators
    for name in names:
        if name not in known:
            raise UsageError(f"unknown operator {name!r}{suggest(name, known)}")
    if names:
        click.echo("\n\n".join(_contract(known[name]) for name in names))
    else:
        for name in sorted(known):
            click.echo(call_text(known[name], name, known[name].inputs))


def _contract(signature: Signature) -> str:
    returned = f" -> {', '.join(signature.outputs)}" if signature.outputs else ""
    calls = [
        ("function", call_text(signature, "", signature.inputs) + returned),
        ("kernel", call_text(signature, "", signature.tensors)),
    ]
    sections = [signature.name, signature.doc, tabulate(calls, tablefmt="plain")]
    if signature.opt_in:
        sections.append(f"Only a kernel that names it gets: {', '.join(signature.opt_in)}")
    tensors = [tensor_cells(signature, name) for name in signature.tensors]
    sections.append(tabulate(tensors, ["tensor", "shape", "dtypes", ""], disable_numparse=True))
    if rules := [(name, condition.text) for name, condition in signature.rules]:
        sections.append(tabulate(rules, ["rule", "requires that"], maxcolwidths=[None, 80]))
    return "\n\n".join(filter(None, sections))


def tensor_cells(signature: Signature, name: str) -> list[str]:
    spec = signature.specs[name]
    dtypes = f"as {spec.dtype_like}" if spec.dtype_like else " ".join(spec.dtypes)
    facts = {
        "optional": spec.optional,
        "updated in place": name in signature.mutates,
        "follows the layout": spec.has_layout,
    }
    notes = ", ".join(fact for fact, holds in facts.items() if holds)
    return [name, spec.shape.text if spec.shape else "", dtypes, notes]


def call_text(signature: Signature, name: str, tensors: tuple[str, ...]) -> str:
    keywords = [_parameter(*item) for item in signature.attributes.items()]
    if signature.has_layouts:
        keywords.append("layout: str")
    parameters = [*tensors, "*", *keywords] if keywords else tensors
    return f"{name}({', '.join(parameters)})"


def _parameter(name: str, attribute: Attribute) -> str:
    kind = "dtype" if attribute.type == "dtype" else inspect.formatannotation(attribute.type)
    return f"{name}: {kind}" + ("" if attribute.required else f" = {attribute.default!r}")
