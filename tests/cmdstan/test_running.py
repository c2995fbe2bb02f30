"""Finding, compiling and running real CmdStan."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

import bayesresample as br
from bayesresample.cmdstan import run, toolchain
from bayesresample.cmdstan.build import executable, is_compiled, known_failure
from bayesresample.timeseries.stan_engine import PROGRAM
from tests.helpers import ROOT, fit_series


@pytest.fixture
def bare_home(tmp_path, monkeypatch):
    home = tmp_path / "Ada Byron"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("BAYESRESAMPLE_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("CMDSTAN", raising=False)
    return home


def test_without_cmdstan_auto_is_built_in_and_stan_says_how_to_get_it(bare_home):
    assert fit_series(engine="auto").engine == "gibbs"
    with pytest.raises(br.StanError, match="bayesresample install-stan"):
        fit_series(engine="stan")
    assert not toolchain.cache_dir().exists()


def test_the_newest_usable_cmdstan_of_the_user_is_found(bare_home, monkeypatch):
    for version in ("2.9.0", "2.38.1", "2.37.0"):
        folder = bare_home / ".cmdstan" / f"cmdstan-{version}"
        folder.mkdir(parents=True)
        (folder / "makefile").write_text(f"CMDSTAN_VERSION := {version}\n")
    assert br.install_stan().version == (2, 38, 1)
    monkeypatch.setenv("CMDSTAN", str(folder))
    assert toolchain.find_toolchain().version == (2, 37, 0)
    # These folders cannot compile, and "auto" must still give an answer.
    fit = fit_series(engine="auto")
    assert fit.engine == "gibbs"
    assert "could not compile" in fit.notes[0]


@pytest.mark.stan
def test_auto_takes_stan_for_short_series_only():
    folder, variables = os.getcwd(), os.environ.get("CXX")
    assert fit_series(engine="auto").engine == "stan"
    assert is_compiled(PROGRAM)
    assert fit_series(br.datasets.simulate_two_group(n_times=120, rng=1), engine="auto").engine == "gibbs"
    assert (os.getcwd(), os.environ.get("CXX")) == (folder, variables)


@pytest.mark.stan
def test_stan_progress_leaves_standard_output_alone(capsys):
    fit_series(engine="stan", progress=True)
    output = capsys.readouterr()
    assert output.out == ""
    assert "chain 1" in output.err


@pytest.mark.stan
def test_a_failed_run_gives_a_short_error_and_leaves_no_files(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(br.StanError, match="variable name=gap") as caught:
        run.sample(PROGRAM, {"T": 5}, ["trend"], progress=False)
    assert len(str(caught.value).splitlines()) < 10
    assert not list(tmp_path.glob("bayesresample-*"))


def processes_naming(folder):
    return [p for p in psutil.process_iter(["cmdline"]) if str(folder) in " ".join(p.info["cmdline"] or ())]


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.stan
@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_chain_and_no_files(stop, tmp_path):
    executable(PROGRAM)
    scratch = tmp_path / "with space"
    scratch.mkdir()
    # A test runner in the background may have been started with SIGINT ignored.
    code = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from bayesresample.cli import main\n"
        "sys.exit(main(['demo', '--engine', 'stan', '--warmup', '5000000', '--workers', '2']))"
    )
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(
        [sys.executable, "-c", code], env=environment, stderr=subprocess.PIPE, cwd=ROOT
    ) as user:
        try:
            wait_until(lambda: len(processes_naming(scratch)) == 2, 60)
            user.send_signal(stop)
            errors = user.communicate(timeout=30)[1]
        finally:
            user.kill()
    wait_until(lambda: not processes_naming(scratch) and not list(scratch.iterdir()), 30)
    assert errors == (b"bayesresample: interrupted\n" if stop == signal.SIGINT else b"")


@pytest.mark.stan
@pytest.mark.slow
def test_two_processes_compile_once_under_a_home_with_a_space(tmp_path):
    home = tmp_path / "Ada Byron"
    home.mkdir()
    program = home / "tiny.stan"
    program.write_text(f"// {tmp_path} {time.time()}\nparameters {{ real x; }} model {{ target += -x * x; }}")
    code = (
        "import pathlib, sys\n"
        "from bayesresample.cmdstan import build, run\n"
        "program = pathlib.Path(sys.argv[1])\n"
        "compiled = build.executable(program)\n"
        "print(compiled.stat().st_ino, run.sample(program, {}, ['x'], progress=False)['x'].shape, compiled)"
    )
    environment = {k: v for k, v in os.environ.items() if k not in ("BAYESRESAMPLE_CACHE", "XDG_CACHE_HOME")}
    environment |= {"HOME": str(home), "CMDSTAN": str(toolchain.require_toolchain().cmdstan)}
    command = [sys.executable, "-c", code, str(program)]
    users = [
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, cwd=ROOT) for _ in "ab"
    ]
    first, second = (user.communicate()[0] for user in users)
    assert first == second
    assert "(4, 1000)" in first
    for suffix in ("", ".lock"):
        os.remove(first.split()[-1] + suffix)


@pytest.mark.stan
def test_a_program_that_does_not_compile_says_why_and_is_remembered(tmp_path, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(toolchain.require_toolchain().cmdstan))
    monkeypatch.setenv("BAYESRESAMPLE_CACHE", str(tmp_path / "cache"))
    program = tmp_path / "broken.stan"
    program.write_text("model { nonsense; }")
    assert known_failure(program) is None
    with pytest.raises(br.StanError, match=r"(?s)could not compile broken\.stan.*nonsense") as caught:
        executable(program)
    assert known_failure(program) == str(caught.value)
    assert not is_compiled(program)
    program.write_text("model { }")
    assert known_failure(program) is None
