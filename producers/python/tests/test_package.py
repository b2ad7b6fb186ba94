"""The package as a user gets it."""

import subprocess
import sys
from pathlib import Path

PROGRAM = """
import asyncio, sys
from importlib.resources import files
from foldgate import Producer
assert files("foldgate").joinpath("py.typed").is_file()
asyncio.run(Producer(sys.argv[1]).run("s", [{"type": "text-delta", "id": "0", "delta": "Hi"}]))
"""


def test_the_built_wheel_installs_outside_the_checkout_and_needs_no_redis_client(world, tmp_path):
    def run(*command):
        subprocess.run(command, cwd=tmp_path, check=True)

    run(sys.executable, "-m", "build", "--outdir", tmp_path, Path(__file__).parents[1])
    run(sys.executable, "-m", "venv", "app")
    run("app/bin/pip", "install", *tmp_path.glob("*.whl"))
    run("app/bin/python", "-c", PROGRAM, world.gateway_url)
    assert world.story() == "idle: Hi | [completed]"
