"""A stand-in for a Docker engine, made of overlay mounts and namespaces. It refuses what it does not understand."""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

BASE_IMAGE = "debian:12-slim"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class Image:
    layers: tuple[Path, ...]  # the top one first
    environment: dict = field(default_factory=lambda: {"PATH": PATH})
    user: str = "0:0"
    workdir: str = "/"
    entrypoint: tuple[str, ...] = ()
    command: tuple[str, ...] = ()

    def find(self, path):
        """Where the topmost layer that has `path` keeps it."""
        return next(found for layer in self.layers if (found := layer / path.lstrip("/")).exists())


class Container:
    """A command in an image, with mount, process and host name spaces of its own. It writes to `folder`/upper."""

    def __init__(self, image, folder, command, mounts=(), network=True, **popen):
        """`mounts` are (source, target, "ro" or "rw"). With `network` it shares the caller's."""
        self.image = image
        self.folder = folder
        for part in ("upper", "work", "root"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        root = folder / "root"
        layers = f"lowerdir={':'.join(map(str, image.layers))},upperdir={folder}/upper,workdir={folder}/work"
        steps = [
            ["hostname", folder.name],
            ["mount", "-t", "overlay", "overlay", "-o", layers, root],
            ["mount", "-t", "proc", "proc", root / "proc"],
            ["mount", "-t", "sysfs", "-o", "ro", "sysfs", root / "sys"],
            ["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", root / "dev"],
            ["cp", "-a", "/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/fd", root / "dev"],
            *(["mount", "--bind", "-o", mode, source, f"{root}{target}"] for source, target, mode in mounts),
            ["exec", "chroot", root, *self._as_user(command)],
        ]
        script = "\n".join(shlex.join(map(str, step)) for step in steps)
        spaces = ["--mount", "--pid", "--uts", "--ipc", *([] if network else ["--net"])]
        self.process = subprocess.Popen(
            ["unshare", "--fork", *spaces, "sh", "-ec", script], stdin=subprocess.DEVNULL, **popen
        )

    def _as_user(self, command):
        user, group = self.image.user.split(":")
        rights = [] if user == "0" else ["--no-new-privs", "--bounding-set=-all"]
        variables = [f"{name}={value}" for name, value in self.image.environment.items()]
        identity = [f"--reuid={user}", f"--regid={group}", "--clear-groups"]
        return ["setpriv", *identity, *rights, "env", "-i", "-C", self.image.workdir, *variables, *command]

    def _first_pid(self):
        """Waits until the container is set up."""
        while self.process.poll() is None:
            found = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True, text=True).stdout
            if found and not os.path.samefile(f"/proc/{int(found)}/root", "/"):
                return int(found)
            time.sleep(0.05)
        raise RuntimeError(f"a container has ended, with code {self.process.returncode}")

    def execute(self, *command):
        enter = ["nsenter", "--all", "--root", "--wd", "--target", str(self._first_pid())]
        return subprocess.run([*enter, *self._as_user(command)], capture_output=True, text=True)

    def send(self, signal):
        os.kill(self._first_pid(), signal)


def ignored_paths(context):
    lines = (line.strip() for line in (context / ".dockerignore").read_text().splitlines())
    patterns = [line for line in lines if line and not line.startswith("#")]
    assert not any(pattern.startswith("!") for pattern in patterns), "exceptions in .dockerignore are not understood"
    return {path for pattern in patterns for path in context.glob(pattern)}


def files_under(path, ignored):
    if path in ignored:
        return []
    return (
        [file for entry in sorted(path.iterdir()) for file in files_under(entry, ignored)] if path.is_dir() else [path]
    )


def instructions(dockerfile):
    lines = [line for line in dockerfile.read_text().splitlines() if line.strip() and not line.startswith("#")]
    return [line.split(maxsplit=1) for line in "\n".join(lines).replace("\\\n", "").splitlines()]


class Builder:
    """Performs a Dockerfile. Layers are kept in `cache`, and reused as Docker would."""

    def __init__(self, cache, context):
        self.cache = cache
        self.context = context
        self.stages = {}
        cache.mkdir(parents=True, exist_ok=True)

    def build(self, dockerfile):
        image = stage = None
        for keyword, text in instructions(dockerfile):
            print(f"{keyword} {' '.join(text.split())}", flush=True)
            match keyword, text.split():
                case "FROM", [base, *naming] if base == BASE_IMAGE:
                    image, stage = self._layer(Image(()), base, self._bootstrap), naming[-1] if naming else None
                case "RUN", _:
                    image = self._run(image, text)
                case "COPY", [*sources, target]:
                    image = self._copy(image, sources, target)
                case "WORKDIR", [folder]:
                    image = replace(self._run(image, f"mkdir -p {folder}"), workdir=folder)
                case "ENV", pairs:
                    image = replace(image, environment=image.environment | dict(pair.split("=", 1) for pair in pairs))
                case "USER", [user]:
                    image = replace(image, user=user)
                case "ENTRYPOINT", _:
                    image = replace(image, entrypoint=tuple(json.loads(text)))
                case "CMD", _:
                    image = replace(image, command=tuple(json.loads(text)))
                case "EXPOSE", _:
                    pass
                case _:
                    raise ValueError(f"not understood: {keyword} {text}")
            self.stages[stage] = image
        return image

    def _layer(self, image, recipe, make):
        """`make` fills the folder `upper` of the folder that it is given."""
        key = repr((image.layers, image.environment, image.user, image.workdir, recipe))
        layer = self.cache / hashlib.sha256(key.encode()).hexdigest()[:12]
        if not layer.exists():
            with tempfile.TemporaryDirectory(dir=self.cache) as draft:
                folder = Path(draft) / "build"
                make(folder)
                (folder / "upper").rename(layer)
        return replace(image, layers=(layer, *image.layers))

    @staticmethod
    def _bootstrap(folder):
        root = folder / "upper"
        root.mkdir(parents=True)
        mirror = os.environ.get("DEBIAN_MIRROR", "").split()
        bootstrap = ["debootstrap", "--variant=minbase", "bookworm", root, *mirror]
        subprocess.run(["unshare", "--mount", *bootstrap], check=True)
        for package in root.glob("var/cache/apt/archives/*.deb"):
            package.unlink()
        # As in Debian's own image, packages start no services.
        (root / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")
        (root / "usr/sbin/policy-rc.d").chmod(0o755)
        (root / "etc/hosts").touch()

    def _run(self, image, script):
        def make(folder):
            names = [(file, file, "ro") for file in ("/etc/resolv.conf", "/etc/hosts")]
            if Container(image, folder, ["sh", "-c", script], names).process.wait() != 0:
                raise RuntimeError(f"failed: {script}")

        return self._layer(image, script, make)

    def _copy(self, image, sources, target):
        if sources[0].startswith("--from="):
            origins = [self.stages[sources[0].removeprefix("--from=")].find(source) for source in sources[1:]]
        else:
            origins = [self.context / source for source in sources]
        ignored = ignored_paths(self.context)
        place = Path(image.workdir, target).relative_to("/")
        copies = {}
        for origin in origins:
            assert origin.is_dir() or target.endswith("/"), "a file is copied only into a folder/"
            for file in files_under(origin, ignored):
                copies[place / file.relative_to(origin if origin.is_dir() else origin.parent)] = file

        def make(folder):
            for path, file in copies.items():
                (folder / "upper" / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, folder / "upper" / path)
            # A folder of a layer hides the rights of the one below, such as /tmp's.
            for parent in {parent for path in copies for parent in path.parents}:
                if any((layer / parent).exists() for layer in image.layers):
                    shutil.copymode(image.find(str(parent)), folder / "upper" / parent)

        digests = [(path, hashlib.sha256(file.read_bytes()).hexdigest()) for path, file in copies.items()]
        return self._layer(image, digests, make)
