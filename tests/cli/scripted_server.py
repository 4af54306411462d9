"""A stand-in for a model's server, on a loopback port of its own. It gives the replies that a test wrote."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass
class Reply:
    body: str = ""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    stalls: bool = False


def says(text: str, finish_reason: str = "stop") -> Reply:
    return Reply(json.dumps({"choices": [{"message": {"content": text}, "finish_reason": finish_reason}]}))


def picks(*primitives: str) -> Reply:
    return says(json.dumps({"primitives": primitives}))


def steps(*lines: str, **more: Any) -> Reply:
    return says(json.dumps({"steps": lines, **more}))


class Handler(BaseHTTPRequestHandler):
    server: "ScriptedServer"

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({**request, "path": self.path, "key": self.headers["Authorization"]})
        reply = self.server.script.pop(0)
        if reply.stalls:
            self.rfile.read()  # until the client hangs up
            return
        self.send_response(reply.status)
        for name, value in {"Content-Length": str(len(reply.body.encode())), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body.encode())

    def log_message(self, *_: Any) -> None:
        pass


class ScriptedServer(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.script: list[Reply] = []
        self.requests: list[dict[str, Any]] = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def options(self, *script: Reply) -> str:
        """Those that make the tuner take the whole script, and no more."""
        self.script = list(script)
        return f"--model scripted --endpoint http://127.0.0.1:{self.server_port} --max-calls {len(script)}"

    def prompt(self, number: int) -> str:
        return "\n".join(message["content"] for message in self.requests[number]["messages"])
