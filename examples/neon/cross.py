"""Cross-compiles a runner into build/, if it is missing or older than its sources."""

import os
import subprocess
from pathlib import Path

import valfw

HERE = Path(__file__).parent


def runner(version):
    program, include = HERE / "build" / version, valfw.RemoteBackend.include_dir
    sources = [HERE / "runner.c", HERE / f"{version}.c"]
    newest = max(
        path.stat().st_mtime for path in [*sources, HERE / "kernels.h", include / "valfw.h"]
    )
    if not program.exists() or program.stat().st_mtime < newest:
        program.parent.mkdir(exist_ok=True)
        # Under another name at first, since several workers may get here at once.
        unfinished = f"{program}.{os.getpid()}"
        flags = ["-O2", "-static", f"-I{include}", "-o", unfinished]
        subprocess.run(["aarch64-linux-gnu-gcc", *flags, *sources], check=True)
        os.replace(unfinished, program)
    return program
