"""Headless Chromium, driven through its DevTools pipe."""

import json
import os
import shutil
import subprocess

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --remote-debugging-pipe --user-data-dir=profile"""
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


class Browser:
    def __init__(self):
        words = [shutil.which("chromium") or "chromium-browser", *FLAGS.split(), ONLY_LOOPBACK]
        words += ["--no-sandbox"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1 </dev/null', "sh", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.session = {}

    def receive(self):
        def next_byte():
            byte = self.process.stdout.read(1)
            assert byte, "the browser has ended"
            return byte

        return json.loads(b"".join(iter(next_byte, b"\0")))

    def call(self, method, **parameters):
        request = {"id": 1, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (reply := self.receive()):
            continue
        return reply["result"]

    def open(self, url):
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Page.enable")
        self.call("Page.navigate", url=url)
        while self.receive().get("method") != "Page.domContentEventFired":
            continue

    def evaluate(self, expression):
        outcome = self.call(
            "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in outcome, outcome
        return outcome["result"].get("value")

    def close(self):
        self.process.terminate()
        self.process.communicate()
