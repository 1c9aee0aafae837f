"""Debian's packages for any release and CPU, from the host's mirror but with a state of our own."""
import contextlib
import os
import re
import shutil
import subprocess
import time

from store import CACHE, Failure, locked

LISTS_LAST = 3600  # seconds; a mirror drops the packages that a point release replaces
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode != 0:
        raise Failure(f"{' '.join(map(str, command[:3]))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def mirror():
    if chosen := os.environ.get("SPROF_GUEST_MIRROR"):
        return chosen
    found = output_of("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not found:
        raise Failure("apt knows no mirror of Debian: run apt-get update, "
                      "or set SPROF_GUEST_MIRROR")
    return found[0]


class Apt:
    def __init__(self, state, release, cpu):
        self.archives = state / "cache/archives"
        self.env = dict(os.environ, APT_CONFIG=str(state / "apt.conf"), LC_ALL="C")
        for folder in "lists/partial", "cache/archives/partial", "empty":
            (state / folder).mkdir(parents=True, exist_ok=True)
        (state / "status").touch()
        (state / "sources.list").write_text(
            f"deb [signed-by={KEYRING}] {mirror()} {release} main\n")
        # Of the host's settings only those for fetching are taken: its hooks would change it.
        fetching = re.findall(r"(?im)^Acquire::(?:https?|ftp)::.*\n",
                              output_of("apt-config", "dump"))
        settings = {
            "Dir::State": state, "Dir::State::status": state / "status",
            "Dir::Cache": state / "cache", "Dir::Log": state,
            "Dir::Etc::main": "/dev/null", "Dir::Etc::parts": state / "empty",
            "Dir::Etc::sourcelist": state / "sources.list",
            "Dir::Etc::sourceparts": state / "empty",
            "Dir::Etc::preferences": "/dev/null", "Dir::Etc::preferencesparts": state / "empty",
            "APT::Architecture": cpu.debian, "APT::Architectures::": cpu.debian,
            "APT::Install-Recommends": "false", "Acquire::Languages": "none",
            "Acquire::Retries": 5}
        (state / "apt.conf").touch(0o600)  # a proxy's address may hold a password
        (state / "apt.conf").write_text(
            "".join([*fetching, *(f'{name} "{value}";\n' for name, value in settings.items())]))
        updated = state / "updated"
        if not updated.exists() or time.time() - updated.stat().st_mtime > LISTS_LAST:
            self.run("apt-get", "update", "--error-on=any")
            updated.touch()

    def run(self, *command):
        return output_of(*command, env=self.env, cwd=self.archives)

    def first_dependency(self, name):
        return re.search(r"Depends: (\S+)", self.run("apt-cache", "depends", name))[1]

    def fetch(self, name):
        self.run("apt-get", "download", name)
        return next(self.archives.glob(f"{name}_*.deb"))

    def fetch_with_dependencies(self, names):
        self.run("apt-get", "install", "--download-only", "--yes", *names)
        return sorted(self.archives.glob("*.deb"))


@contextlib.contextmanager
def apt(release, cpu):
    """What it fetches lasts until the end of the block."""
    state = CACHE / f"apt-{release}-{cpu.debian}"
    with locked(state):
        shutil.rmtree(state / "cache/archives", ignore_errors=True)
        yield Apt(state, release, cpu)
        shutil.rmtree(state / "cache")


def unpack(package, folder, *patterns):
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE) as tar:
        output_of("tar", "-x", "--keep-directory-symlink", "--no-same-owner", "-C", folder,
                  "--exclude=./usr/share/doc", "--exclude=./usr/share/locale",
                  "--wildcards", *patterns, stdin=tar.stdout)
    if tar.returncode != 0:
        raise Failure(f"cannot unpack {package}")
