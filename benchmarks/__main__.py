"""Every speed benchmark in turn: python -m benchmarks. Run nothing else meanwhile."""

import subprocess
import sys

for name in ("resampling", "regression", "samplers", "series", "commands"):
    print(f"\n== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
