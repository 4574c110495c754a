"""Fresh Debian root file systems, from this machine's own mirror, and commands inside them."""

import shutil
from pathlib import Path

from tools import netns
from tools.process import run
from tools.project import ROOT
from tools.setup import debian

CLONE = "/src"
SEARCH_PATH = "/usr/local/bin:/usr/sbin:/usr/bin"
APT_SETTINGS = 'APT::Get::Assume-Yes "true";\nDPkg::Options { "--force-unsafe-io"; };\n'

# The mounts are in a namespace of the command's own, so none outlives it. `ip netns` and the JVM
# need the root to be a mount too.
ENTER = """
    mount --bind "$0" "$0"
    mount -t proc proc "$0/proc"
    mount -t sysfs sysfs "$0/sys"
    mount --rbind /dev "$0/dev"
    exec chroot "$0" "$@"
"""


class Root:
    """Its commands have the test's private network. Only its apt-get has the machine's."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        wrapper = folder / "usr/local/bin/apt-get"
        outer = netns.outer_namespace()
        wrapper.write_text(f'#!/bin/sh\nexec nsenter --net={outer} /usr/bin/apt-get "$@"\n')
        wrapper.chmod(0o755)
        (folder / "etc/apt/apt.conf.d/90tests").write_text(APT_SETTINGS)
        for name in ("etc/hosts", "etc/resolv.conf"):
            shutil.copy(f"/{name}", folder / name)

    def command(self, script: str) -> list[str]:
        env = [f"PATH={SEARCH_PATH}", "HOME=/root", "DEBIAN_FRONTEND=noninteractive"]
        shell = ["env", "-i", *env, "sh", "-ec", script]
        return ["unshare", "--mount", "sh", "-ec", ENTER, str(self.folder), *shell]

    def run(self, script: str) -> str:
        return run(self.command(script))

    def clone(self) -> None:
        """Puts the commit that is checked out here at CLONE, from a local URL."""
        bare = self.folder / "srv/millrace.git"
        shutil.rmtree(bare, ignore_errors=True)
        git = ["git", "-c", "safe.directory=*"]
        run([*git, "clone", "--quiet", "--bare", "--depth=1", ROOT.as_uri(), bare])
        self.run(f"""
            apt-get install --no-install-recommends git
            [ -d {CLONE} ] || git clone file:///srv/millrace.git {CLONE}
            git -C {CLONE} fetch --depth=1 file:///srv/millrace.git
            git -C {CLONE} reset --hard FETCH_HEAD
        """)


class Release:
    """Makes roots of one release of Debian in `folder`."""

    def __init__(self, codename: str, folder: Path) -> None:
        self.codename, self._folder = codename, folder

    def root(self, purpose: str, reuse: bool = False) -> Root:
        folder = self._folder / f"{self.codename}-{purpose}"
        if not (reuse and folder.exists()):
            shutil.rmtree(folder, ignore_errors=True)
            run(["cp", "-a", self._base(), folder])
        return Root(folder)

    def _base(self) -> Path:
        base = self._folder / f"{self.codename}-base"
        if not base.exists():
            unfinished = base.with_suffix(".new")
            shutil.rmtree(unfinished, ignore_errors=True)
            with netns.outside():
                debian.install("roots")
                bootstrap = ["unshare", "--mount", "debootstrap", "--variant=minbase"]
                run([*bootstrap, self.codename, unfinished, debian.mirror()])
            unfinished.rename(base)
        return base
