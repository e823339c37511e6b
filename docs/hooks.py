"""MkDocs hooks, so that the same links work in the repository and on the site.

The README becomes the home page. A file or folder outside docs/ that a page links to becomes a
page under repository/, which shows its source.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
# Code comes first, so that `table[i](x)` in it is not taken for a link.
CODE_OR_LINK = re.compile(r"^```.*?^```|`[^`\n]*`|\]\((?P<path>[^):#\s]+)(?=[)#])", re.M | re.S)
LANGUAGES = {
    ".c": "c",
    ".cl": "c",
    ".h": "c",
    ".py": "python",
    ".toml": "toml",
    ".yaml": "yaml",
    ".yml": "yaml",
}

# A larger folder gets a list of names.
MOST_FILES_SHOWN = 20

# For each page of the site, the file or folder that it is made from.
_sources: dict[str, Path] = {}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    _sources.clear()
    _sources.update({page.src_uri: DOCS / page.src_uri for page in files.documentation_pages()})
    wanted = [ROOT / "README.md"]
    for source in _sources.values():
        wanted += _linked_sources(source)
    while wanted:
        source = wanted.pop()
        address = _address(source)
        if address not in _sources:
            _sources[address] = source
            files.append(File.generated(config, address, content=_page(source)))
            wanted += _linked_sources(source)
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    source = _sources[page.file.src_uri]
    folder = posixpath.dirname(page.file.src_uri)

    def relinked(found: re.Match[str]) -> str:
        target = _target(source, found)
        if target is None:
            return found[0]
        return "](" + posixpath.relpath(_address(target), folder or ".")

    return CODE_OR_LINK.sub(relinked, markdown)


def _target(source: Path, found: re.Match[str]) -> Path | None:
    """None for code, and for a broken link, which MkDocs then reports."""
    if not found["path"]:
        return None
    target = (source.parent / found["path"]).resolve()
    if (target / "README.md").is_file():
        return target / "README.md"
    return target if target.exists() else None


def _linked_sources(source: Path) -> list[Path]:
    if source.suffix != ".md":
        return []
    targets = (_target(source, found) for found in CODE_OR_LINK.finditer(_text(source)))
    return [target for target in targets if target and not target.is_relative_to(DOCS)]


def _address(source: Path) -> str:
    if source == ROOT / "README.md":
        return "index.md"
    if source.is_relative_to(DOCS):
        return source.relative_to(DOCS).as_posix()
    # MkDocs leaves out a folder such as .github.
    parts = [part.lstrip(".") for part in source.relative_to(ROOT).parts]
    return "/".join(["repository", *parts]).removesuffix(".md") + ".md"


def _page(source: Path) -> str:
    if source.suffix == ".md":
        return _text(source)
    title = f"# {source.relative_to(ROOT)}"
    if source.is_file():
        return f"{title}\n\n{_listing(source)}"
    paths = sorted(path for path in source.rglob("*") if path.suffix in LANGUAGES)
    parts = [title]
    for path in paths:
        name = path.relative_to(source)
        if len(paths) > MOST_FILES_SHOWN:
            parts.append(f"- `{name}`")
        else:
            parts += [f"## `{name}`", _listing(path)]
    return "\n\n".join(parts)


def _listing(path: Path) -> str:
    return f"````{LANGUAGES.get(path.suffix, 'text')}\n{_text(path)}\n````"


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8").rstrip("\n")
