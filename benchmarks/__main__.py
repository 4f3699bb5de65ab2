"""Run the named benchmarks, or all, each in a process of its own. The status is 1 if a target is missed."""

import subprocess
import sys

ALL = [
    "one_round",
    "reading",
    "hop_features",
    "relations",
    "choosing",
    "sparse_features",
    "verdicts",
    "accuracy",
    "jobs",
    "explorer",
    "layers",
    "accelerate",
    "papers",
    "capped",
    "out_of_core",
    "many_entries",
    "many_rounds",
    "corners",
    "own_code",
    "start_up",
]

names = sys.argv[1:] or ALL
if unknown := set(names) - set(ALL):
    sys.exit(f"no such benchmark: {', '.join(unknown)}; choose from {', '.join(ALL)}")
sys.exit(any([subprocess.call([sys.executable, "-u", "-m", f"benchmarks.{name}"]) for name in names]))  # noqa: C419
