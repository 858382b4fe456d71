"""A log that a test writes itself, for what a real run cannot be made to say."""
import json
from datetime import datetime, timedelta

START = datetime(2025, 3, 1, 9, 30)


class WrittenLog:
    def __init__(self, installation):
        self.directory = installation.root / "audit"
        self.seq = 0
        self.rotate()

    def rotate(self):
        self.segment = self.directory / f"{self.seq + 1:020}.v1.jsonl"

    def line(self, at=0, **fields):
        """The next line: a denied read `at` seconds from START, but for `fields`."""
        self.seq += 1
        time = (START + timedelta(seconds=at)).isoformat(timespec="microseconds") + "Z"
        event = {"v": 1, "seq": self.seq, "time": time, "kind": "file", "op": "read",
                 "verdict": "denied", "target": f"/f{self.seq}", "rule": "default", "count": 1,
                 "sandbox": "aaaa00000001", "owner": 4242, **fields}
        return json.dumps({key: value for key, value in event.items() if value is not None},
                          separators=(",", ":")) + "\n"

    def write(self, text):
        self.directory.mkdir(0o700, exist_ok=True)
        with self.segment.open("a") as file:
            file.write(text)
        return text

    def add(self, **fields):
        return self.write(self.line(**fields))

    def note(self, kind, op=None, **fields):
        """An event with no verdict."""
        return self.add(**{"kind": kind, "op": op, "verdict": None, "target": None, "rule": None,
                           **fields})

    def exec(self, pid, ppid, *argv, **fields):
        return self.add(kind="exec", op="exec", verdict="allowed", target=f"/usr/bin/{argv[0]}",
                        pid=pid, ppid=ppid, argv=argv, **fields)
