import asyncio

import httpx
import pytest
from conftest import mock_providers

from .mocks.server import serve_models
from .viewer import Viewer

pytest.register_assert_rewrite("frameworks.conversations")


@pytest.fixture
def empty_world(empty_world):
    empty_world.settings["FOLDGATE_NO_AUTH_ALL_ROUTES"] = "true"
    return empty_world


@pytest.fixture(scope="package")
def providers_url():
    with mock_providers() as url:
        yield url


@pytest.fixture
async def models(providers_url):
    async with serve_models(providers_url) as models:
        yield models


@pytest.fixture
async def viewer(world):
    viewer = Viewer(world)
    async with httpx.AsyncClient(timeout=None) as client:
        following = asyncio.create_task(viewer.follow(client))
        await viewer.catch_up()
        yield viewer
        following.cancel()
        await asyncio.wait([following])


@pytest.fixture
def start(world, models, kind):
    """Makes a backend of the test's kind, which remembers nothing of any other."""

    def start(session="s", **options):
        backend = kind(world.producer(url=world.gateway_url, **options), session, models.url)
        world.closers.append(backend.closing)
        return backend

    return start
