"""Fails unless every built-in backend passed `run` cases, and no case was skipped."""

import json
import sys
from pathlib import Path

cases = json.loads(Path(sys.argv[1]).read_bytes())["cases"]
ran = {case["backend"] for case in cases if (case["fixture"], case["status"]) == ("run", "passed")}
if missing := {"numpy", "numba", "opencl"} - ran:
    sys.exit(f"did not run: {', '.join(sorted(missing))}")
if skipped := [case["id"] for case in cases if case["status"] == "skipped"]:
    sys.exit(f"{len(skipped)} cases were skipped, such as {skipped[0]}")
