"""Finding, compiling and running real CmdStan."""

import os
import re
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
    assert not list(tmp_path.iterdir())


def processes_naming(folder):
    return [p for p in psutil.process_iter(["cmdline"]) if str(folder) in " ".join(p.info["cmdline"] or ())]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.stan
@pytest.mark.slow
@pytest.mark.parametrize(
    ("victim", "stop", "said"),
    [
        ("user", signal.SIGINT, "bayesresample: interrupted\n"),
        ("user", signal.SIGTERM, ""),
        ("user", signal.SIGKILL, ""),
        ("starter of the chains", signal.SIGKILL, "(?s).*Stan failed to run.*was ended.*"),
    ],
)
def test_an_interrupted_run_leaves_no_chain_and_no_files_and_harms_no_other(victim, stop, said, tmp_path):
    executable(PROGRAM)
    scratch = tmp_path / "with space"
    scratch.mkdir()
    # A test runner in the background may have been started with SIGINT ignored.
    code = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from bayesresample.cli import main\n"
        "sys.exit(main('demo --engine stan --warmup 100000 --chains 64 --workers 2'.split()))"
    )
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(
        [sys.executable, "-c", code], env=environment, stderr=subprocess.PIPE, cwd=ROOT
    ) as user:
        try:
            wait_until(lambda: len(processes_naming(scratch)) == 2, 120)
            started, chain = psutil.Process(user.pid).children(recursive=True), processes_naming(scratch)[0]
            # Somebody who is watching a chain's output names the same files.
            with subprocess.Popen(
                ["sh", "-c", "read line", *chain.cmdline()], stdin=subprocess.PIPE
            ) as watcher:
                (user if victim == "user" else chain.parent()).send_signal(stop)
                errors = user.communicate(timeout=60)[1].decode()
                wait_until(lambda: not any(map(is_alive, started)) and not list(scratch.iterdir()), 30)
                assert watcher.poll() is None
        finally:
            user.kill()
    assert not processes_naming(scratch)
    assert re.fullmatch(said, errors)


def write_program(folder):
    """As a user might leave one: with spaces in its paths, nested includes, and one from another folder."""
    files = {
        "study/my model.stan": f"""// {folder} {time.time()}, by Ren\u00e9e. #include nothing.stan
            functions {{
              #include "my parts/centre.stan"
            }}
            data {{ int k; }} parameters {{ real x; }} model {{ target += -square(x - centre(k)); }}""",
        "study/my parts/centre.stan": "#include <../shared/scale.stan>\n"
        "real centre(int k) { return scale() * [1, 2][k]; }",
        "shared/scale.stan": "real scale() { return 10; }",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="cp1252")
    return folder / "study/my model.stan"


@pytest.mark.stan
@pytest.mark.slow
def test_two_processes_compile_a_users_program_once_under_a_home_with_a_space(tmp_path, monkeypatch):
    home = tmp_path / "Ada Byron"
    home.mkdir()
    program = write_program(home)
    code = (
        "import pathlib, sys\n"
        "from bayesresample.cmdstan import build, run\n"
        "program = pathlib.Path(sys.argv[1])\n"
        "compiled = build.executable(program)\n"
        "x = run.sample(program, {'k': 2}, ['x'], progress=False, seed=1)['x']\n"
        "print(compiled.stat().st_ino, x.mean().round(), x.shape, compiled)"
    )
    environment = {k: v for k, v in os.environ.items() if k not in ("BAYESRESAMPLE_CACHE", "XDG_CACHE_HOME")}
    environment |= {"HOME": str(home), "CMDSTAN": str(toolchain.require_toolchain().cmdstan)}
    command = [sys.executable, "-c", code, str(program)]
    users = [
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, cwd=ROOT) for _ in "ab"
    ]
    first, second = (user.communicate()[0] for user in users)
    assert first == second
    try:
        assert " 20.0 (4, 1000) " in first
        for name in ("BAYESRESAMPLE_CACHE", "XDG_CACHE_HOME"):
            monkeypatch.delenv(name, raising=False)
        for name in ("HOME", "CMDSTAN"):
            monkeypatch.setenv(name, environment[name])
        with pytest.raises(br.StanError, match=r"(?s)index 3 out of range.*centre.stan', line 2"):
            run.sample(program, {"k": 3}, ["x"], progress=False)
        assert is_compiled(program)
        (home / "shared" / "scale.stan").write_text("real scale() { return 11; }")
        assert not is_compiled(program)
    finally:
        for suffix in ("", ".lock"):
            os.remove(first.split()[-1] + suffix)


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(toolchain.require_toolchain().cmdstan))
    monkeypatch.setenv("BAYESRESAMPLE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.stan
@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\n\nreal centre(int k) { return k }", r"Syntax error in 'my parts/centre\.stan', line 3"),
        ("real centre(int k) {\n return kk; }", r"Semantic error in 'my parts/centre\.stan', line 2.*kk"),
        ("#include absent.stan", r"line 1.*absent\.stan"),
        ('#include "my parts/centre.stan"', "recursively included"),
    ],
)
def test_an_error_in_an_included_file_names_it_and_its_line(text, said, tmp_path, own_cache):
    program = write_program(tmp_path)
    (program.parent / "my parts" / "centre.stan").write_text(text)
    with pytest.raises(br.StanError, match=f"(?s){said}") as caught:
        executable(program)
    assert not re.search("C\\+\\+|make", str(caught.value))


@pytest.mark.stan
def test_a_killed_compile_leaves_no_compiler_and_is_no_failure(tmp_path, own_cache):
    program = write_program(tmp_path)
    code = "import pathlib, sys, bayesresample.cmdstan.build as b; b.executable(pathlib.Path(sys.argv[1]))"
    with subprocess.Popen([sys.executable, "-c", code, program], cwd=ROOT) as user:
        try:
            wait_until(
                lambda: any("c++" in " ".join(p.info["cmdline"]) for p in processes_naming(own_cache)), 120
            )
        finally:
            user.kill()
    wait_until(lambda: not processes_naming(own_cache) and not list(own_cache.glob("bayesresample-*")), 5)
    assert known_failure(program) is None


@pytest.mark.parametrize("place", ["bin/cmdstan", "Library/bin/cmdstan"])
def test_a_conda_cmdstan_compiles_in_its_activated_environment(place, bare_home, tmp_path, monkeypatch):
    """This environment's make only reports what an activation script has set."""
    prefix = tmp_path / "env"
    for folder in (place, "conda-meta", "etc/conda/activate.d"):
        (prefix / folder).mkdir(parents=True)
    (prefix / "etc/conda/activate.d/sdk.sh").write_text('echo activating; export SDKROOT="$CONDA_PREFIX/sdk"')
    (prefix / place / "makefile").write_text("CMDSTAN_VERSION := 2.39.0\n")
    (prefix / "bin").mkdir(exist_ok=True)
    (prefix / "bin/make").write_text('#!/bin/sh\necho "its own make saw $SDKROOT"; exit 1')
    (prefix / "bin/make").chmod(0o755)
    monkeypatch.setenv("CMDSTAN", str(prefix / place))
    with pytest.raises(br.StanError, match=f"its own make saw {prefix}/sdk"):
        executable(PROGRAM)
    assert "SDKROOT" not in os.environ


@pytest.mark.stan
def test_a_program_that_does_not_compile_says_why_and_is_remembered(tmp_path, own_cache):
    program = tmp_path / "broken.stan"
    program.write_text("model { nonsense; }")
    assert known_failure(program) is None
    with pytest.raises(
        br.StanError, match=r"(?s)could not compile broken\.stan.*'broken\.stan', line 1.*nonsense"
    ) as caught:
        executable(program)
    assert known_failure(program) == str(caught.value)
    assert not is_compiled(program)
    program.write_text("model { }")
    assert known_failure(program) is None
