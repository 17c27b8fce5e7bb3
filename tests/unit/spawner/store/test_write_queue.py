import asyncio

from hubslice_spawner.store.write_queue import WriteQueue


async def test_one_failed_write_answers_all_who_wait_and_nobody_later():
    queue, loop = WriteQueue(), asyncio.get_running_loop()
    writes = [loop.create_future() for _ in range(3)]
    waits = asyncio.gather(*map(queue.join, writes), return_exceptions=True)
    await asyncio.sleep(0)
    writes[0].set_exception(locked := OSError("locked"))

    assert await waits == [locked] * 3
    await queue.join(asyncio.create_task(asyncio.sleep(0)))
