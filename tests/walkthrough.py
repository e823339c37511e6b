"""Follows a page of the manual as a reader would, block by block.

- A block whose first line is a comment that names a file is that file. With ", continued" after
  the name, it is added to the file.
- A `diff` block changes the file that its first line names.
- In a `console` block, each command is run, and must print the lines that follow it, in order.
  It must fail if they show a failure, and otherwise succeed.
"""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
FILE_NAME = re.compile(r"(?:#|//) ([\w./-]+\.\w+)(, continued)?\n")
FAILURE = re.compile(r"\d failed|CheckFailed")
# Times differ between runs, and the last digits of results between processors.
FRACTION = re.compile(r"\d+\.\d+(?:e[-+]\d+)?")
RULE = re.compile(r"^[=_]+ | [=_]+$")


def all_blocks(page):
    """Each fenced block, as its language and its text."""
    return re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def blocks(page, language):
    return [text for kind, text in all_blocks(page) if kind == language]


def follow(page, project):
    """Returns the exit status of each command."""
    project.env["COLUMNS"] = "80"
    statuses = []
    for language, text in all_blocks(page):
        if language == "console":
            for session in re.split(r"^\$ ", text, flags=re.M)[1:]:
                command, *shown = session.splitlines()
                statuses.append(run(project, command, shown))
        elif language == "diff":
            patch(project, text)
        elif named := FILE_NAME.match(text):
            earlier = (project.path / named[1]).read_text() if named[2] else ""
            project.write(named[1], earlier + text)
    return statuses


def run(project, command, shown):
    done = project.shell(f"{command} 2>&1")
    missing = first_missing(shown, done.text.splitlines())
    assert missing is None, f"{command} did not print {missing!r}, but:\n{done.text}"
    fails = any(FAILURE.search(line) for line in shown)
    assert done.returncode == (1 if fails else 0), done.text
    return done.returncode


def first_missing(shown, printed):
    """In a line that is shown, `...` stands for any text."""
    remaining = iter(printed)
    for line in shown:
        if line == "...":
            continue
        pattern = ".*".join(re.escape(part) for part in _steady(line).split("..."))
        if not any(re.fullmatch(pattern, _steady(candidate)) for candidate in remaining):
            return line
    return None


def _steady(line):
    return " ".join(FRACTION.sub("0.0", RULE.sub("", line)).split())


def patch(project, diff):
    header, *lines = diff.splitlines(keepends=True)
    path = project.path / header.removeprefix("--- ").strip()
    old = "".join(line[1:] for line in lines if not line.startswith("+"))
    new = "".join(line[1:] for line in lines if not line.startswith("-"))
    assert path.read_text().count(old) == 1, diff
    path.write_text(path.read_text().replace(old, new))
