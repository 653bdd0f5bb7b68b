"""The pool of tasks that all skills share."""

import asyncio

import pytest

from inspector.sources.wire.workers import WorkerPool


def test_callers_take_turns_within_the_limit():
    started, running, most = [], set(), []

    async def step(uri):
        started.append(uri)
        running.add(uri)
        most.append(len(running))
        await asyncio.sleep(0)
        running.remove(uri)

    async def main():
        pool = WorkerPool(2)
        await asyncio.gather(*(pool.for_each(uris, step) for uris in ("abcd", "xy", "")))
        assert not running

    asyncio.run(main())
    assert ("".join(started), max(most)) == ("axbycd", 2)


def test_a_cancelled_caller_ends_only_its_own_steps():
    events = []

    async def main():
        pool = WorkerPool(1)
        hanging = asyncio.Event()

        async def step(uri):
            events.append(uri)
            if uri == "a":
                hanging.set()
                try:
                    await asyncio.Event().wait()
                finally:
                    events.append("!")

        first = asyncio.create_task(pool.for_each("ab", step, meanwhile=lambda: pool.for_each("c", step)))
        second = asyncio.create_task(pool.for_each("xy", step))
        await hanging.wait()
        first.cancel()
        await second
        assert first.cancelled()

    asyncio.run(main())
    assert "".join(events) == "a!xy"


@pytest.mark.parametrize("error", [KeyError, asyncio.CancelledError])
def test_an_error_in_a_step_reaches_only_its_caller(error):
    async def step(uri):
        if uri == "a":
            raise error

    async def main():
        pool = WorkerPool(1)
        return await asyncio.gather(
            pool.for_each("ab", step), pool.for_each("xy", step), return_exceptions=True
        )

    failed, other = asyncio.run(main())
    assert isinstance(failed, error) and other is None
