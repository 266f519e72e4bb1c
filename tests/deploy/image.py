"""Builds deploy/Dockerfile in a fresh Debian root, and runs deploy/compose.yaml's services in the result.

Steps, commands, volumes, dependencies and health checks are read from the two files. DEBIAN_MIRROR names a mirror.
"""

import argparse
import ctypes
import json
import shlex
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import yaml
from containers import Builder, Container

ROOT = Path(__file__).resolve().parents[2]
CLONE_NEWNET = 0x40000000
PATIENCE_S = 600


def expect(what, holds):
    if not holds:
        sys.exit(f"FAILED: {what}")
    print(f"ok  {what}", flush=True)


def await_(what, look):
    deadline = time.monotonic() + PATIENCE_S
    while not (seen := look()) and time.monotonic() < deadline:
        time.sleep(0.2)
    expect(what, seen)


def words(command):
    return [word.replace("$$", "$") for word in (shlex.split(command) if isinstance(command, str) else command)]


class Lab:
    """Compose's services. They share this process's network, in which each has an address on loopback."""

    def __init__(self, services, image, folder):
        self.services = services
        self.image = image
        self.folder = folder
        self.containers = {}
        self.starts = 0
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "volumes").mkdir(parents=True)
        hosts = [f"127.0.0.{number} {name}\n" for number, name in enumerate(["localhost", *services], 1)]
        (folder / "hosts").write_text("".join(hosts))

    def _mount(self, text):
        name, target, mode = text.split(":")
        volume = self.folder / "volumes" / name
        if not volume.exists():
            subprocess.run(["cp", "-a", self.image.find(target), volume], check=True)
        return volume, target, mode

    def start(self, name, command=None):
        service = self.services[name]
        self.starts += 1
        folder = self.folder / f"{name}-{self.starts}"
        folder.mkdir()
        image = replace(self.image, environment=self.image.environment | service.get("environment", {}))
        with open(folder / "log", "w") as log:
            container = Container(
                image,
                folder,
                [*image.entrypoint, *words(command or service["command"])],
                [(self.folder / "hosts", "/etc/hosts", "ro"), *map(self._mount, service["volumes"])],
                network=service.get("network_mode") != "none",
                stdout=log,
                stderr=log,
            )
        self.containers.setdefault(name, []).append(container)
        return container

    def is_healthy(self, name, container):
        kind, *test = words(self.services[name]["healthcheck"]["test"])
        return container.execute(*{"CMD": test, "CMD-SHELL": ["sh", "-c", *test]}[kind]).returncode == 0

    def await_health(self, name):
        await_(f"{name} is healthy", lambda: all(self.is_healthy(name, each) for each in self.containers[name]))

    def up(self, name):
        if name in self.containers:
            return
        for other, need in self.services[name].get("depends_on", {}).items():
            self.up(other)
            if need["condition"] == "service_healthy":
                self.await_health(other)
            else:
                expect(f"{other} succeeded", self.containers[other][0].process.wait(PATIENCE_S) == 0)
        for _ in range(self.services[name].get("deploy", {}).get("replicas", 1)):
            self.start(name)

    def stop(self, name, most=None):
        """Returns the containers that it stopped, within their grace period."""
        stopped = self.containers[name][:most]
        for container in stopped:
            container.send(signal.SIGTERM)
            self.containers[name].remove(container)
        grace_s = int(self.services[name].get("stop_grace_period", "10s").removesuffix("s"))
        expect(f"{name} stops with code 0", all(each.process.wait(grace_s) == 0 for each in stopped))
        if not self.containers[name]:
            del self.containers[name]
        return stopped

    def status(self):
        return json.loads(self.containers["coordinator"][0].execute("tunefarm", "status", "--json").stdout)


def log_of(container):
    return (container.folder / "log").read_text()


def check_image(lab):
    worker = lab.containers["worker"][0]
    expect("a worker is not root", worker.execute("id", "-u").stdout.strip() not in ("", "0"))
    expect("the image has no build tools", worker.execute("sh", "-c", "command -v cmake").returncode != 0)
    keys = worker.execute("find", "/store", "/invitations", "/var/lib/tunefarm", "-not", "-type", "d").stdout.split()
    keys = [path for path in keys if "/scratch/" not in path and "/binaries/" not in path]
    expect("a worker has its invitation, and no other key or socket", keys == ["/invitations/worker/invitation"])
    expect("Redis has no network", lab.services["redis"]["network_mode"] == "none")
    expect("the coordinator finds the store durable", "could lose" not in log_of(lab.containers["coordinator"][0]))
    gpu = lab.start("worker-nvidia")
    expect("without a GPU, worker-nvidia says so", gpu.process.wait(PATIENCE_S) == 1 and "no device" in log_of(gpu))


def check_campaign(lab):
    def busy_workers():
        return sum(worker["results"] > 0 and bool(worker["campaign"]) for worker in lab.status()["workers"])

    await_("both workers report", lambda: busy_workers() == 2)
    expect("they share their locks", any((lab.folder / "volumes/locks").iterdir()))
    expect("one drains", "finishing its trial" in log_of(lab.stop("worker", most=1)[0]))
    lab.start("worker")
    lab.stop("redis")
    lab.up("redis")
    campaign = lab.containers["campaign"][0]
    expect("the campaign ends well, after a restart of Redis", campaign.process.wait(PATIENCE_S) == 0)
    print(log_of(campaign))


def check_restart(lab):
    def best():
        client = lab.start("campaign", "tunefarm best gemm --json")
        expect("best answers a client", client.process.wait(PATIENCE_S) == 0)
        return log_of(client)

    before = best()
    lab.stop("coordinator")
    await_("a worker is unhealthy without it", lambda: not lab.is_healthy("worker", lab.containers["worker"][0]))
    lab.stop("worker")
    lab.stop("redis")
    lab.containers.clear()
    lab.up("campaign")
    expect("new containers repeat the campaign", lab.containers["campaign"][0].process.wait(PATIENCE_S) == 0)
    expect("the volumes kept the winner", json.loads(best())["config"] == json.loads(before)["config"])


def leave_the_network():
    if ctypes.CDLL(None).unshare(CLONE_NEWNET) != 0:
        sys.exit("cannot make a network name space")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def main():
    parser = argparse.ArgumentParser(prog="tests/deploy/image", description=__doc__)
    parser.add_argument("--work", type=Path, default=ROOT / "build/image", help="keeps layers and logs: 2 GB")
    work = parser.parse_args().work.resolve()

    config = ["docker-compose", "-f", ROOT / "deploy/compose.yaml", "config"]
    services = yaml.safe_load(subprocess.run(config, stdout=subprocess.PIPE, check=True).stdout)["services"]
    builds = {(each["build"]["context"], each["build"]["dockerfile"]) for each in services.values()}
    expect("docker-compose accepts the file, which builds one image", len(builds) == 1)
    context, dockerfile = builds.pop()
    image = Builder(work / "layers", Path(context)).build(Path(context, dockerfile))
    sizes = subprocess.run(["du", "-scm", *image.layers], stdout=subprocess.PIPE, text=True, check=True).stdout
    print(f"The image has {sizes.split()[-2]} MiB. Logs go to {work}/lab/*/log.")

    leave_the_network()
    lab = Lab(services, image, work / "lab")
    lab.up("campaign")
    check_image(lab)
    check_campaign(lab)
    check_restart(lab)


if __name__ == "__main__":
    main()
