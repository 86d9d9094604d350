"""Sends a survey's serialized tasks to Dask workers, and collects their results."""

import contextlib
import queue
import tempfile
import uuid
from collections.abc import Iterator
from typing import TYPE_CHECKING

from vinea import _core

if TYPE_CHECKING:
    from distributed import Client, Future


def run_task(task: bytes) -> bytes:
    """Runs one serialized task on a worker."""
    with tempfile.TemporaryDirectory(prefix="vinea-") as scratch_directory:
        return _core.answer(task, scratch_directory)


def run_tasks(
    client: "Client", stop: _core.Flag, tasks: list[bytes]
) -> Iterator[tuple[int, bytes]]:
    """Yields (index, result) in completion order. Dask reruns a lost worker's tasks."""
    name = f"vinea-{uuid.uuid4().hex}"
    keys = [f"{name}-{index}" for index in range(len(tasks))]
    pending = {
        submitted.key: (i, submitted)
        for i, submitted in enumerate(client.map(run_task, tasks, key=keys))
    }
    finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
    try:
        for key in keys:
            pending[key][1].add_done_callback(finished.put)
        while pending:
            if stop.is_set():
                raise InterruptedError
            with contextlib.suppress(queue.Empty):
                future = finished.get(timeout=0.1)
                yield pending.pop(future.key)[0], future.result()
                # The worker can now free the result.
                future.release()
    finally:
        if pending and client.status == "running":
            client.cancel([future for _, future in pending.values()])
