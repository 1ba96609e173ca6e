"""One worker on this machine that takes chunks as they come, and follows each while it is recorded."""

import json
import re
from collections.abc import Iterator

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.warm_process import WarmProcess
from bazaarghost_dagster.base.worker import WorkerLog
from bazaarghost_dagster.pipeline.scanning.runners.base import Event
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import parse_record
from sfot.records import Record, Task, to_line

_TASK_IN_A_STACK = re.compile(r'File ".*", line \d+ in task (\S+)')


class WarmWorker(WarmProcess[Record]):
    def __init__(self, home: Home) -> None:
        super().__init__(home, ["run", "--chunks", "-", "--follow"], parse_record)
        self.crashed_on: str | None = None  # a task's id

    def follow(self, task: Task) -> None:
        self.send(to_line(task))

    def stop(self, task_id: str) -> None:
        self.send(json.dumps({"stop": task_id}))

    def events(self) -> Iterator[Event]:
        """What it has printed since the last call. Raises once it has ended, unless `crashed_on` says why."""
        for event in iter(self.next_event, None):
            if isinstance(event, WorkerLog) and (frame := _TASK_IN_A_STACK.fullmatch(event.message)):
                self.crashed_on = frame[1]
                return
            yield event
