"""A real Redis, a real gateway on it, and the ways that a producer can reach them."""

import asyncio
import json
import os
import random
import socket
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import httpx
import pytest
import redis
from redis.asyncio import Redis

from foldgate import Producer

ROOT = Path(__file__).parents[3]
FOLDGATE_BIN = ROOT / os.environ.get("FOLDGATE_BIN", "target/debug/foldgate")
MOCKS = ROOT / "producers/node/tests/providers"
PATIENCE = 60
# Below the ports that the system hands out, so that none is taken while its server is down.
PORTS = iter(range(random.randrange(20_000, 30_000), 32_768))


def free_port():
    for port in PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("no loopback port is free")


@contextmanager
def mock_providers():
    """Gives the URL of the Node library's mocks. Their process ends when its input is closed."""
    command = ["node", "--import", "tsx", MOCKS / "serve.ts"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe, text=True) as process:
        url = process.stdout.readline().strip()
        assert url, "the mock providers did not start"
        yield url


def brief(node):
    """A row of a lane or of a named run begins with that name."""
    lane = node["location"].get("lane")
    return f"{lane}: {gist(node)}" if lane else gist(node)


def gist(node):
    data = node["data"]
    match node["kind"]:
        case "user":
            return f"> {data['text']}"
        case "assistant":
            text = "".join(block["text"] for block in data["blocks"])
            return text if data["status"] == "complete" else f"{text} ({data['status']})"
        case "tool":
            return f"{data['name']} {data['status']}"
        case "approval":
            return f"? {data['status']}"
        case "turn":
            return f"[{data['reason']}]"
        case "notice":
            return f"! {data['text' if data['code'] == 'error' else 'code']}"
    return node["kind"]


async def eventually(check):
    deadline = time.monotonic() + PATIENCE
    while not check():
        assert time.monotonic() < deadline
        await asyncio.sleep(0.02)


def delta(text):
    return {"type": "text-delta", "id": "0", "delta": text}


def mint(world, session, *claims):
    command = [FOLDGATE_BIN, "token", "--session", session, *claims]
    return subprocess.check_output(command, env=world.settings, text=True).strip()


class OpenStream:
    """A stream that gives what the test sends. `None` ends it, and an exception is raised."""

    def __init__(self, *events):
        self.is_closed, self._queue = False, asyncio.Queue()
        self.send(*events)

    def send(self, *events):
        for event in events:
            self._queue.put_nowait(event)

    async def __aiter__(self):
        try:
            while (event := await self._queue.get()) is not None:
                if isinstance(event, Exception):
                    raise event
                yield event
        finally:
            self.is_closed = True


class OpenRun:
    """A run whose events the test writes, and which goes on until `finish`."""

    @classmethod
    async def begin(cls, producer, session="s", **options):
        run = cls()
        run.was_cancelled, run._finished, began = False, asyncio.Event(), asyncio.Event()

        async def agent(write, pipe, writer):
            run.write, run.pipe, run.writer = write, pipe, writer
            began.set()
            try:
                await run._finished.wait()
            except asyncio.CancelledError:
                run.was_cancelled = True
                raise

        run.outcome = asyncio.create_task(producer.run(session, agent, **options))
        await began.wait()
        return run

    async def finish(self):
        self._finished.set()
        return await self.outcome


class World:
    def __init__(self, directory):
        self.settings = {"FOLDGATE_GAP_WAIT": "50ms"}
        self.directory, self.processes, self.closers = directory, [], []
        self.redis_port, self.gateway_url = free_port(), f"http://127.0.0.1:{free_port()}"
        self.redis_url = f"redis://127.0.0.1:{self.redis_port}"
        self.redis = redis.Redis.from_url(self.redis_url, decode_responses=True)

    def start(self, command, is_ready):
        # The developer's own settings must not reach the gateway.
        env = {"PATH": os.environ["PATH"], **self.settings}
        self.processes.append(subprocess.Popen(command, env=env, cwd=self.directory))
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            with suppress(httpx.HTTPError, redis.RedisError):
                if is_ready():
                    return self.processes[-1]
            time.sleep(0.02)
        raise TimeoutError(f"{command[0]} did not start")

    def start_redis(self, durable=True):
        command = f"redis-server --bind 127.0.0.1 --port {self.redis_port} --appendfsync always"
        options = ["--save", "", "--appendonly", "yes" if durable else "no"]
        self.redis_process = self.start([*command.split(), *options], self.redis.ping)

    def kill_redis(self):
        self.redis_process.kill()
        self.redis_process.wait()

    def start_gateway(self):
        address = self.gateway_url.removeprefix("http://")
        command = [FOLDGATE_BIN, "serve", "--listen", address, "--redis-url", self.redis_url]
        self.start(command, lambda: httpx.get(f"{self.gateway_url}/readyz").is_success)

    def producer(self, way="bytes", **options):
        if way == "gateway":
            closer = producer = Producer(self.gateway_url, **options)
        else:
            closer = Redis.from_url(self.redis_url, decode_responses=way == "text")
            producer = Producer(closer, **options)
        self.closers.append(closer)
        return producer

    async def stop_from_another_process(self, writer=None):
        stop = f"foldgate.Producer(sys.argv[1]).stop('s', writer={writer!r})"
        program = f"import asyncio, sys, foldgate; asyncio.run({stop})"
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-c", program, self.gateway_url
        )
        assert await process.wait() == 0

    def view(self, session="s", **query):
        url = f"{self.gateway_url}/v1/sessions/{session}/view"
        return httpx.get(url, params=query, timeout=PATIENCE).json().get("nodes", [])

    def data_of(self, kind):
        return next(node["data"] for node in self.view() if node["kind"] == kind)

    def story(self, session="s"):
        """The run's state, and the chat in brief."""
        nodes = self.view(session)
        state = next((node["data"]["state"] for node in nodes if node["kind"] == "run"), None)
        return f"{state}: " + " | ".join(brief(node) for node in nodes if node["target"] == "chat")

    async def until(self, story):
        deadline = time.monotonic() + PATIENCE
        while (found := self.story()) != story:
            assert time.monotonic() < deadline, found
            await asyncio.sleep(0.02)

    def calls_of(self, command):
        return self.redis.info("commandstats").get(f"cmdstat_{command}", {"calls": 0})["calls"]

    async def until_checked(self):
        """Waits until a run on Redis has checked its log often enough to go by its length."""
        before = self.calls_of("xlen")
        await eventually(lambda: self.calls_of("xlen") > before + 2)

    @asynccontextmanager
    async def losing_a_reply(self, meanwhile=lambda: None):
        """Gives a Redis client that never hears the reply to its first `XADD`."""
        replies_to_lose = [True]

        async def carry_replies(source, sink, is_doomed):
            while (reply := await source.read(1 << 16)) and not is_doomed.is_set():
                sink.write(reply)
            if is_doomed.is_set():
                meanwhile()
            sink.close()

        async def relay(reader, writer):
            upstream, to_redis = await asyncio.open_connection("127.0.0.1", self.redis_port)
            is_doomed = asyncio.Event()
            replying = asyncio.create_task(carry_replies(upstream, writer, is_doomed))
            while request := await reader.read(1 << 16):
                if b"XADD" in request and replies_to_lose and replies_to_lose.pop():
                    is_doomed.set()
                to_redis.write(request)
            to_redis.close()
            await replying

        async with await asyncio.start_server(relay, "127.0.0.1", 0) as server:
            port = server.sockets[0].getsockname()[1]
            async with Redis(port=port, host="127.0.0.1", retry=None) as client:
                yield client
        assert not replies_to_lose

    def logged(self, session="s"):
        entries = self.redis.xrange(f"agent:{session}:events")
        return [json.loads(fields["event"]) for _, fields in entries]


@pytest.fixture
async def empty_world(tmp_path):
    """Nothing runs in it yet, and whatever a test starts is stopped."""
    world = World(tmp_path)
    try:
        yield world
        for closer in world.closers:
            await closer.aclose()
    finally:
        for process in world.processes:
            process.kill()
            process.wait()


@pytest.fixture
def world(empty_world):
    empty_world.start_redis()
    empty_world.start_gateway()
    return empty_world


@pytest.fixture(params=["bytes", "text", "gateway"])
def way(request):
    return request.param
