"""Fetches Kubernetes, etcd, Node and the hub's proxy from conda-forge, once per user.

Run as a module, it prints the folder that holds them. It needs only py-rattler.
"""

import asyncio
import fcntl
import hashlib
import os
import shutil
import sys
from pathlib import Path

from hubslice_cli.local.errors import LocalClusterError

CHANNEL = "conda-forge"
PACKAGES = (
    "configurable-http-proxy 5.*",
    "etcd >=3.4.16,<4",
    "kubernetes-client 1.34.*",
    "kubernetes-server 1.34.*",
    "nodejs >=20",
)


def cache_directory() -> Path:
    if chosen := os.environ.get("HUBSLICE_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hubslice"


def ensure_programs(packages: tuple[str, ...] = PACKAGES, cache: Path | None = None) -> Path:
    """Return the folder of programs, and download them first if they are not there yet."""
    cache = cache or cache_directory()
    prefix = cache / f"programs-{hashlib.sha256(repr(packages).encode()).hexdigest()[:8]}"
    # A conda prefix cannot be moved into place, so a mark tells a whole one from a part.
    complete = prefix / ".complete"
    if complete.exists():
        return prefix / "bin"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / "install.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                _install(packages, prefix, downloads=cache / "downloads")
                complete.touch()
    except OSError as error:
        raise LocalClusterError(
            f"Could not write to {cache}: {error.strerror}. Set HUBSLICE_CACHE to another folder."
        ) from error
    return prefix / "bin"


def _install(packages: tuple[str, ...], prefix: Path, downloads: Path) -> None:
    import rattler  # slow to import, and needed only once

    async def solve_and_install() -> None:
        records = await rattler.solve(
            [CHANNEL],
            packages,
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, downloads / "packages", show_progress=False)

    names = ", ".join(package.split()[0] for package in packages)
    print(f"Downloading {names} from {CHANNEL} into {prefix} ...", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's errors share no base class
        raise LocalClusterError(
            f"Could not download {names} from {CHANNEL}: {str(error).strip()}\n"
            "The first run needs the network. Check the connection and any HTTPS_PROXY setting."
        ) from error
    shutil.rmtree(downloads, ignore_errors=True)


if __name__ == "__main__":
    try:
        print(ensure_programs())
    except LocalClusterError as failure:
        sys.exit(str(failure))
