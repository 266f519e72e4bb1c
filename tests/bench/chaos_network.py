"""Hosts in network namespaces, on a bridge that nothing else can reach."""

import os
import sys
from collections import Counter

from harness import output_of

NOBODY = "02:00:00:00:01:00"


def isolate():
    """Runs this script again as the first process of new namespaces. Whatever it makes or starts dies with it."""
    if os.getpid() != 1:
        as_root = ["--map-root-user"] if os.geteuid() != 0 else []
        unshare = ["unshare", *as_root, "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        os.execvp("unshare", [*unshare, sys.executable, *sys.argv])
    output_of("mount", "-t", "tmpfs", "none", "/run")  # where `ip netns` keeps its names


def ip(words):
    output_of("ip", *words.split())


class Network:
    def __init__(self, hosts):
        self.numbers = {host: number for number, host in enumerate(hosts, 1)}
        self.cuts = Counter()
        ip("link set dev lo up")
        ip("link add name switch up type bridge")
        for host, number in self.numbers.items():
            ip(f"netns add {host}")
            ip(f"link add name port{number} up master switch type veth peer name eth0 netns {host}")
            ip(f"-n {host} link set dev eth0 address {self.mac(host)} up")
            ip(f"-n {host} address add {self.address(host)}/24 dev eth0")

    def address(self, host):
        return f"10.0.0.{self.numbers[host]}"

    def mac(self, host):
        return f"02:00:00:00:00:{self.numbers[host]:02x}"

    def on(self, host):
        """What to put before a command."""
        return ["ip", "netns", "exec", host]

    def cut(self, paths, change=1):
        """Packets on each (sender, receiver) path go to a MAC address that nobody has, so no one gets an error."""
        for sender, receiver in paths:
            self.cuts[sender, receiver] += change
            mac = NOBODY if self.cuts[sender, receiver] else self.mac(receiver)
            ip(f"-n {sender} neighbour replace {self.address(receiver)} lladdr {mac} dev eth0 nud permanent")

    def mend(self, paths):
        self.cut(paths, -1)
