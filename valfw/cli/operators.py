"""`valfw operators`: the contracts, from the terminal."""

import inspect

import click
from tabulate import tabulate

from valfw.cli.project import options, project_settings, without_kernels
from valfw.engine.supervisor import Supervisor
from valfw.errors import UsageError, suggest
from valfw.model.catalog import Attribute, Signature


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@options("backend")
def operators(names: tuple[str, ...], **given: tuple[str, ...]) -> None:
    """List the operators, or show the signature, dtypes and rules of some."""
    with Supervisor(without_kernels(project_settings(**given))) as runner:
        known = runner.catalog().operators
    for name in names:
        if name not in known:
            raise UsageError(f"unknown operator {name!r}{suggest(name, known)}")
    if names:
        click.echo("\n\n".join(_contract(known[name]) for name in names))
    else:
        click.echo(
            "\n".join(_call(known[name], name, known[name].inputs) for name in sorted(known))
        )


def _contract(signature: Signature) -> str:
    facts = [
        (
            "function",
            _call(signature, "", signature.inputs) + f" -> {', '.join(signature.outputs)}",
        ),
        ("kernel", _call(signature, "", signature.tensors)),
        ("dtypes", " ".join(signature.dtypes)),
    ]
    sections = [signature.name, signature.doc, tabulate(facts, tablefmt="plain")]
    sections.append(tabulate(signature.rules.items(), ["rule", "requires that"]))
    return "\n\n".join(filter(None, sections))


def _call(signature: Signature, name: str, tensors: tuple[str, ...]) -> str:
    keywords = [_parameter(*item) for item in signature.attributes.items()]
    keywords += ["layout: str"] * signature.has_layouts
    return f"{name}({', '.join([*tensors, *['*'] * bool(keywords), *keywords])})"


def _parameter(name: str, attribute: Attribute) -> str:
    kind = "dtype" if attribute.type == "dtype" else inspect.formatannotation(attribute.type)
    return f"{name}: {kind}" + ("" if attribute.required else f" = {attribute.default!r}")
