"""librdkafka's mock cluster on loopback, and `headwater consume` as a process that reads it."""

import json
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

from confluent_kafka import Consumer, Producer, TopicPartition

from tests.support.processes import until
from tests.support.server import COMMAND, ENVIRONMENT

PARTITIONS = range(4)  # of a topic that the mock creates


class Cluster:
    """It lives inside the client that made it, and other processes reach it over TCP."""

    def __init__(self):
        self.producer = Producer({"test.mock.num.brokers": 1, "log_level": 3, "linger.ms": 0})
        (broker,) = self.producer.list_topics(timeout=60).brokers.values()
        assert broker.host == "127.0.0.1"
        self.address = f"{broker.host}:{broker.port}"

    def close(self):
        self.producer.close()


class Topic:
    """A new topic, and a group of the same name."""

    def __init__(self, cluster):
        self.cluster, self.name, self.ends = cluster, uuid.uuid4().hex, {}
        cluster.producer.list_topics(self.name, timeout=60)
        self._observer = Consumer({"bootstrap.servers": cluster.address, "group.id": self.name})

    def close(self):
        self._observer.close()

    def send(self, *values, partition=None):
        """Events, bytes or tombstones. Without a partition they are dealt out in turn."""

        def delivered(error, message):
            assert not error
            self.ends[message.partition()] = message.offset() + 1

        for at, value in enumerate(values):
            raw = json.dumps(value).encode() if isinstance(value, dict) else value
            to = at % len(PARTITIONS) if partition is None else partition
            self.cluster.producer.produce(self.name, raw, partition=to, on_delivery=delivered)
        assert self.cluster.producer.flush(60) == 0

    def committed(self):
        found = self._observer.committed([TopicPartition(self.name, one) for one in PARTITIONS], timeout=60)
        return {one.partition: one.offset for one in found if one.offset >= 0}


class Consume:
    """Its group speaks Kafka 4's protocol, unless `classic`, in which the mock takes seconds over each rebalance."""

    def __init__(self, topic, url, *flags, classic=False, env=None):
        self.topic, self._log = topic, tempfile.NamedTemporaryFile(suffix=".log")  # noqa: SIM115
        brief = ["session.timeout.ms=3000", "heartbeat.interval.ms=200"]
        properties = ["fetch.wait.max.ms=20", *(brief if classic else ["group.protocol=consumer"])]
        command = [*COMMAND, "consume", "--json", "--url", url, "--brokers", topic.cluster.address]
        command += ["--topic", topic.name, "--group", topic.name, *(f"-X{one}" for one in properties), *flags]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=self._log, env=ENVIRONMENT | (env or {})
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        log = self.log
        self._log.close()
        assert "Traceback" not in log, log

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def until(self, holds):
        def holds_while_running():
            assert self.process.poll() is None, self.log
            return holds()

        until(holds_while_running, lambda: self.log)

    def catch_up(self):
        self.until(lambda: self.topic.committed() == self.topic.ends)

    def stop(self):
        """Gives its tally."""
        self.process.send_signal(signal.SIGTERM)
        return self.tally()

    def tally(self):
        assert self.process.wait(60) == 0, self.log
        return json.loads(self.process.stdout.read())
