"""The manual builds as a site. In strict mode, a broken link or a page left out stops the build."""

import re
import subprocess
import sys
from pathlib import Path

import valfw

ROOT = Path(__file__).parents[1]


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text()))
    assert linked == {page.name for page in ROOT.glob("docs/*.md")}


def test_the_site_builds_with_the_readme_the_linked_sources_and_every_public_name(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    assert 'href="tutorial.html"' in (tmp_path / "index.html").read_text()
    assert 'href="repository/examples/sgemm.html"' in (tmp_path / "c.html").read_text()
    assert "fixed.c" in (tmp_path / "repository/examples/sgemm.html").read_text()
    interface = (tmp_path / "api.html").read_text()
    assert [name for name in valfw.__all__ if f'id="valfw.{name}"' not in interface] == []
    assert valfw.check.__doc__.splitlines()[0] in interface
