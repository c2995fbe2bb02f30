"""The package as users get it: installed outside the checkout, where it cannot write."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT


def call(*command, **options):
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    copy = tmp_path / "source"
    for name in ("bayesresample", "stan"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    return copy


def wheel(source):
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", source / "dist", source)
    return next(source.glob("dist/*.whl"))


def git_url(source):
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "x"],
    ):
        call("git", *step, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.stan
@pytest.mark.slow
@pytest.mark.parametrize("package", [wheel, git_url])
def test_both_engines_work_from_a_read_only_install(package, source, tmp_path):
    site = tmp_path / "site"
    call(
        sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target", site, package(source)
    )
    # Permissions do not stop root, but a file where the cache folder would go stops everyone.
    for folder in list(site.glob("bayesresample/**/")):
        if folder.is_dir():
            (folder / "__pycache__").touch()
    before = set(site.rglob("*"))
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in call(
        sys.executable, "-c", "import bayesresample as br; print(br.__file__)", **options
    )
    for engine in ("gibbs", "stan"):
        output = json.loads(
            call(
                site / "bin/bayesresample",
                "demo",
                "--engine",
                engine,
                "--draws",
                300 if engine == "stan" else 1000,
                "--json",
                **options,
            )
        )
        assert output["settings"]["engine"] == engine
        assert output["pointwise_windows"] == [{"start": 7, "end": 12, "sign": 1}]
    assert set(site.rglob("*")) == before


def test_importing_and_asking_for_help_load_nothing_heavy():
    code = "import sys, bayesresample.cli; print({'numpy', 'pandas', 'numba'} & set(sys.modules))"
    assert call(sys.executable, "-c", code, cwd=ROOT) == "set()\n"


@pytest.mark.slow
def test_the_first_run_says_that_it_is_compiling_and_compiles_only_what_it_uses(tmp_path):
    code = "import sys, bayesresample as br; sys.stderr.isatty = lambda: True; br.jackknife(range(9), 'mean')"
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "cwd": ROOT, "capture_output": True}
    first, second = (subprocess.run([sys.executable, "-c", code], check=True, **options).stderr for _ in "ab")
    assert (first.count(b"Compiling"), second) == (1, b"")
    assert {path.name.split(".")[0] for path in tmp_path.rglob("*.nbi")} == {"sum_kernels"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "job",
    [
        "br.bootstrap(np.random.rand(10**6), 'median', n_resamples=size, shortcut=False)",
        "br.metropolis([1, 2, 3], draws=size, thin=size)",
        "br.regression('y ~ x1', br.datasets.simulate_imbalanced(10**5), family='binomial', "
        "n_resamples=size)",
    ],
)
def test_ctrl_c_stops_a_run_that_would_take_hours(job):
    code = (
        "import signal, threading, numpy as np, bayesresample as br\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"size = 200\n{job}\nsize = 10**6\n"
        "threading.Timer(1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()\n"
        f"try: {job}\nexcept KeyboardInterrupt: print('stopped')"
    )
    assert call(sys.executable, "-c", code, cwd=ROOT, timeout=120) == "stopped\n"
