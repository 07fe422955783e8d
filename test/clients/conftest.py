"""An upstream and a toolsift for each test, since toolsift learns which tools an application calls."""

from collections.abc import Iterator

import pytest

from script import next_turn
from sidecar import toolsift
from upstream import Upstream, serving


@pytest.fixture
def upstream() -> Iterator[Upstream]:
    with serving(next_turn) as server:
        yield server


@pytest.fixture
def url(upstream: Upstream) -> Iterator[str]:
    with toolsift(upstream.url) as address:
        yield address
