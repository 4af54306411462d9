"""A client of `tilewright ui`, as the page is one."""

import http.client
import json
import signal
import subprocess
import time
from pathlib import Path
from urllib.parse import urlencode, urlsplit

SMALL = "matmul.tw -D m=24 -D n=24 -D l=24 --threads 1 --study k.study"
ON_CPU = f"{SMALL} --target cpu:portable"
PATIENCE = 90


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


class Workbench:
    def __init__(self, tw, line, opens_browser=False):
        flags = ["--until-stdin-closes", *([] if opens_browser else ["--no-browser"])]
        self.process = subprocess.Popen(
            [tw.program, "ui", *line.split(), *flags],
            cwd=tw.directory,
            env=tw.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = urlsplit(self.process.stdout.readline().strip())
        assert self.address.hostname == "127.0.0.1"
        self.revision = None
        self.bench = None
        self.variants = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate(timeout=PATIENCE)

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(PATIENCE)

    def send(self, method, path, body=None, headers=None):
        """The status, headers and text. A relative path gets the token."""
        connection = http.client.HTTPConnection("127.0.0.1", self.address.port, timeout=PATIENCE)
        try:
            whole = path if path.startswith("/") else self.address.path + path
            connection.request(method, whole, body, {"Content-Type": "application/json", **(headers or {})})
            response = connection.getresponse()
            return response.status, response.headers, response.read().decode()
        finally:
            connection.close()

    def get(self, path, status=200, **query):
        return self.expect(status, "GET", f"api/{path}?{urlencode(query)}")

    def post(self, path, status=200, **body):
        return self.expect(status, "POST", f"api/{path}", json.dumps(body))

    def expect(self, status, *request):
        found, _, text = self.send(*request)
        assert found == status, text
        return json.loads(text)

    def add(self, parent, steps):
        return self.post(f"variants/{parent}/steps", steps=steps)["view"]

    def export(self, variant, kind):
        status, headers, text = self.send("GET", f"api/variants/{variant}/export?as={kind}")
        assert status == 200, text
        return headers.get_filename(), text

    def follow(self, wait=False):
        """Takes in the next changes, or without `wait`, everything."""
        changes = self.get("changes", **({"after": self.revision} if wait else {}))
        if changes["is_whole"]:
            self.variants = {}
        self.variants.update({variant["id"]: variant for variant in changes["variants"]})
        self.revision, self.bench = changes["revision"], changes["bench"]
        return changes

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        self.follow()
        while not (found := condition()):
            assert time.monotonic() < deadline, self.bench
            self.follow(wait=True)
        return found

    def result(self, variant):
        """Waits for one in the present setting."""

        def present():
            results = self.variants[variant]["results"]
            return [result for result in results if result["setting"] == self.bench["setting"]]

        return self.until(present)[0]

    def children(self):
        found = []
        for task in Path(f"/proc/{self.process.pid}/task").iterdir():
            try:
                found += map(int, (task / "children").read_text().split())
            except (FileNotFoundError, ProcessLookupError):
                continue  # the thread has ended
        return found


def spans(listing):
    """Each as its kind, name and statement, and the text that it covers."""
    return [
        (span["kind"], span["name"], span["statement"], listing["text"][span["from"] : span["to"]])
        for span in listing["spans"]
    ]


def choices(offers):
    return {choice["steps"]: choice for offer in offers["offers"] for choice in offer["choices"]}
