"""Fetching conda-forge's CmdStan and its compiler."""

import shutil

from filelock import FileLock

from bayesresample.cmdstan import steps, toolchain
from bayesresample.cmdstan.child import StepError, run_step
from bayesresample.core.progress import announce
from bayesresample.errors import StanError


def install_stan(*, progress: bool | None = None) -> toolchain.Toolchain:
    """Make sure that there is a CmdStan. One that is already there is used as it is.

    The download is about 210 MB, and takes about 1 GB in the user's cache.

    Parameters
    ----------
    progress
        Whether to announce the download. By default it is announced on a terminal or in a notebook.

    Returns
    -------
    Toolchain
        The folder (``cmdstan``) and the ``version`` of the CmdStan that will be used.
    """
    if found := toolchain.find_toolchain():
        return found
    prefix = toolchain.install_prefix()
    marker = toolchain.install_marker()
    prefix.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(prefix.parent / "install.lock"):
        if not marker.exists():
            announce(f"Fetching CmdStan and a compiler from conda-forge into {prefix} ...", progress)
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                run_step(
                    steps.install,
                    prefix.parent,
                    prefix=prefix,
                    version=toolchain.INSTALLED_VERSION,
                    marker=marker,
                )
            except StepError as error:
                raise StanError(
                    "CmdStan could not be installed. Check that conda-forge can be reached and that "
                    f"{prefix.parent} has 2 GB free, then try again.\n{error}"
                ) from None
            finally:
                if not marker.exists():
                    shutil.rmtree(prefix, ignore_errors=True)
    return toolchain.require_toolchain()
