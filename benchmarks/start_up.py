"""How long a command takes to start."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import finish, race, target, timed

with tempfile.TemporaryDirectory() as cache:

    def run(*args):
        command = [Path(sys.executable).with_name("hoplens"), *args]
        return subprocess.run(command, check=True, capture_output=True, env={**os.environ, "NUMBA_CACHE_DIR": cache})

    example = partial(run, "propagate", "--example", "six-nodes", "--rounds", "4")
    first, output = timed(example)
    assert b"compiling" in output.stderr and b"compiling" not in example().stderr
    times = race({"help": partial(run, "--help"), "example": example})
print("\n### Start-up\n")
target("hoplens --help, seconds", times["help"], most=0.3)
target("the six-node example, seconds", times["example"], most=1.5)
target("the first run ever, seconds", first, most=10)
finish()
