"""Every speed benchmark in turn, and then the targets that were missed. Run nothing else meanwhile.

python -m benchmarks [word ...]

Words pick the jobs that have them in their names.
"""

import subprocess
import sys

missed = []
for name in (
    "resampling",
    "tests",
    "regression",
    "samplers",
    "reports",
    "series",
    "series_peers",
    "commands",
    "reading",
    "large",
    "own_model",
    "multilevel",
):
    print(f"\n== {name}", flush=True)
    command = [sys.executable, "-m", f"benchmarks.{name}", *sys.argv[1:]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as running:
        for line in running.stdout:
            print(line, end="", flush=True)
            missed += [line] * ("MISSED" in line)
    if running.returncode:
        sys.exit(running.returncode)
print(f"\n== {len(missed)} missed\n", *missed, sep="")
