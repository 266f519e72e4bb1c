"""Reads a campaign's logs straight from Redis while it runs, and audits them afterwards."""

import time
from collections import Counter, defaultdict

import redis
from lab import config_text, load_schema
from redis.backoff import NoBackoff
from redis.retry import Retry


class Witness:
    def __init__(self, socket, work):
        self.schema = load_schema(work)
        self.redis = redis.Redis(unix_socket_path=str(socket), retry=Retry(NoBackoff(), 0))
        self.seen = defaultdict(list)  # a log's key -> its entries, as bytes
        self.logs = defaultdict(list)  # the same, parsed
        self.trials = defaultdict(set)
        self.broken_prefixes = 0
        self.holder = None  # the address of the coordinator that last had the seat
        self.take_overs = 0
        self.progress_at = time.monotonic()
        self.stalls = []

    def done(self):
        """The trials of the searches; a run that begins with candidates does not search."""
        return sum(len(self.trials[key]) for key, log in self.logs.items() if log and not log[0].HasField("candidates"))

    def look(self, whole=False):
        """Reads each log from the last entry that was seen, or all of it. False while Redis is away."""
        before = self.done()
        try:
            for key in {*self.redis.keys("tunefarm:log:*"), *self.seen}:
                self.read_log(key, 0 if whole else max(len(self.seen[key]) - 1, 0))
            contact = self.redis.hget("tunefarm:seat", "contact")
        except redis.ConnectionError:
            return False
        holder = self.schema.Contact.FromString(contact).address.decode() if contact else self.holder
        self.take_overs += self.holder not in (None, holder)
        self.holder = holder
        if self.done() > before:
            self.stalls.append(time.monotonic() - self.progress_at)
            self.progress_at = time.monotonic()
        return True

    def read_log(self, key, first):
        entries, known = self.redis.lrange(key, first, -1), self.seen[key][first:]
        if entries[: len(known)] != known:
            self.broken_prefixes += 1
            self.seen[key], self.logs[key], self.trials[key] = [], [], set()
            return self.read_log(key, 0)
        for raw in entries[len(known) :]:
            entry = self.schema.LogEntry.FromString(raw)
            self.seen[key].append(raw)
            self.logs[key].append(entry)
            if entry.HasField("measured"):
                self.trials[key].add(entry.measured.trial)

    def events(self):
        return Counter(entry.WhichOneof("event") for log in self.logs.values() for entry in log)

    def results(self):
        """How often the logs hold a result of each (worker, configuration), final or retried."""
        results = Counter()
        for log in self.logs.values():
            configs = {entry.measured.trial: text_of(entry.measured.config) for entry in having("measured", log)}
            events = [entry.measured for entry in having("measured", log) if not entry.measured.reused]
            events += [entry.retried for entry in having("retried", log)]
            for event in events:
                results[event.outcome.worker.decode().partition("#")[0], configs.get(event.trial)] += 1
        return results

    def counted_twice(self):
        """The results for a trial or a configuration that had one, which was not retracted."""
        twice = []
        for log in self.logs.values():
            standing = {}
            for entry in log:
                for trial in entry.retracted.trials:
                    standing.pop(trial, None)
                if entry.HasField("measured"):
                    trial, config = entry.measured.trial, text_of(entry.measured.config)
                    if trial in standing or config in standing.values():
                        twice.append((trial, config))
                    standing[trial] = config
        return twice


def having(event, log):
    return [entry for entry in log if entry.HasField(event)]


def text_of(settings):
    return config_text({item.name.decode(): item.integer for item in settings.items})
