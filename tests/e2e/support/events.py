"""Read an --events file, and check a denial in it."""
import json


class Events(list):
    @classmethod
    def read(cls, path):
        """The complete lines so far. Bytes that are not UTF-8 are an error."""
        data = path.read_bytes() if path.exists() else b""
        return cls(json.loads(line.decode("utf-8")) for line in data.split(b"\n")[:-1])

    def where(self, **fields):
        return Events(event for event in self
                      if all(event.get(key) == value for key, value in fields.items()))

    def denials(self):
        return self.where(verdict="denied")

    def total(self):
        return sum(event["count"] for event in self)

    def lifecycle(self, op):
        (event,) = self.where(kind="lifecycle", op=op)
        return event

    def brief(self):
        keys = ("kind", "op", "target", "to", "rule", "reason", "count", "exe")
        return "\n".join(" ".join(f"{key}={event[key]!r}" for key in keys if key in event)
                         for event in self) or "(none)"

    def assert_denial(self, select, count, **fields):
        """The denials that match `select` stand for `count` tries, and have these `fields`."""
        found = self.denials().where(**select)
        assert found, f"no denial with {select} among:\n{self.denials().brief()}"
        for event in found:
            assert {key: event.get(key) for key in fields} == fields
        assert found.total() == count
        return found
