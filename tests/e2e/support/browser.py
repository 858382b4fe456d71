"""Headless Chromium, driven over its debugging pipe."""
import base64
import fcntl
import itertools
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from . import host
from .waiting import DEADLINE_S, wait_for

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--hide-scrollbars", "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe"]
PIPE_FDS = (3, 4)
KEY_CODES = {"Enter": 13, "Tab": 9, "ArrowRight": 39, "End": 35, "/": 191}
OWN_ICON = "data:image/svg+xml;base64,"  # Chromium's calendar, in a field for a time
TROUBLE = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded",
           "Page.javascriptDialogOpening")


def move_to_pipe_fds(*fds):
    for place, fd in zip(PIPE_FDS, [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 10) for fd in fds]):
        os.dup2(fd, place)


class Browser:
    """One tab. `heard` holds what it has reported since the page was opened."""

    def __init__(self):
        program = shutil.which("chromium") or pytest.skip("chromium is not installed")
        self.profile = tempfile.mkdtemp(prefix="chromium", dir=host.scratch())
        theirs_in, ours_out = os.pipe()
        self.input, theirs_out = os.pipe()
        self.output = os.fdopen(ours_out, "wb")
        self.process = subprocess.Popen(
            [program, *FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else []),
             f"--user-data-dir={self.profile}", "about:blank"],
            preexec_fn=lambda: move_to_pipe_fds(theirs_in, theirs_out), close_fds=False,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
        os.close(theirs_in)
        os.close(theirs_out)
        self.serials, self.unread, self.heard, self.session = itertools.count(1), b"", [], {}

    def __enter__(self):
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **tab, flatten=True)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        return self

    def __exit__(self, *_):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.output.close()
        os.close(self.input)

    def receive(self):
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.input], [], [], DEADLINE_S)
            more = os.read(self.input, 1 << 20) if ready else b""
            assert more, "chromium does not answer"
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def call(self, method, **params):
        request = {"id": next(self.serials), "method": method, "params": params, **self.session}
        self.output.write(json.dumps(request).encode() + b"\0")
        self.output.flush()
        while (message := self.receive()).get("id") != request["id"]:
            assert message.get("method") != "Page.javascriptDialogOpening", message
            self.heard.append(message)
        assert "result" in message, message
        return message["result"]

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                          awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def emulate(self, width, scheme):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=800,
                  deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.evaluate("new Promise(requestAnimationFrame)")

    def open(self, path):
        self.emulate(1280, "light")
        self.heard.clear()
        self.call("Page.navigate", url=Path(path).as_uri())
        wait_for(lambda: self.call("Page.getFrameTree") and self.reports("Page.loadEventFired"),
                 "the page to load")

    def reports(self, *methods):
        return [message["params"] for message in self.heard if message.get("method") in methods]

    def assert_quiet(self):
        """The page asked for nothing, and raised and logged nothing."""
        here = self.evaluate("location.href.split('#')[0]")
        urls = [sent["request"]["url"] for sent in self.reports("Network.requestWillBeSent")]
        assert [url for url in urls if not url.startswith(OWN_ICON)] == [here]
        assert self.reports(*TROUBLE) == []

    def each(self, selector, expression):
        """`expression` of each element `e` that matches."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def click(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).click()")

    def fill(self, name, value):
        assert self.each(f"[name={name}]", f"(e.value = {json.dumps(value)}, e.dispatchEvent("
                         "new Event('input', {bubbles: true})), e.value)") == [value]

    def press(self, key):
        text = {"Enter": "\r", "/": "/"}.get(key, "")
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                      windowsVirtualKeyCode=KEY_CODES[key])

    def screenshot(self, path, most_height=2400):
        size = self.call("Page.getLayoutMetrics")["cssContentSize"]
        clip = {**size, "height": min(size["height"], most_height), "scale": 1}
        shot = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        Path(path).write_bytes(base64.b64decode(shot["data"]))
