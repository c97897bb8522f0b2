"""As much of the Docker Engine API as the container broker uses. Its "container" is a process on this machine."""

import json
import re
import subprocess
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class MockEngine(ThreadingHTTPServer):
    """`run` turns a container's command into one for this machine. The request `failing` gets an error."""

    def __init__(self, run, failing=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.run, self.failing = run, failing
        self.requests, self.created, self.process = [], [], None

    def answer(self, request, body):
        self.requests.append(request)
        if request == self.failing:
            return 500, {"message": "refused by the mock"}
        match request.split("/"):
            case ["GET ", "version"]:
                return 200, {"ApiVersion": "1.47"}
            case ["GET ", "_ping"]:
                return 200, b"OK"
            case ["GET ", "images", *_]:
                pulled = "POST /images/create" in self.requests
                return (200, {"Id": "image"}) if pulled else (404, {"message": "No such image"})
            case ["POST ", "images", "create"]:
                return 200, {}
            case ["POST ", "containers", "create"]:
                self.created.append(json.loads(body))
                return 201, {"Id": "kafka"}
            case ["GET ", "containers", "kafka", "json"]:
                status = "running" if self.process and self.process.poll() is None else "exited"
                return 200, {"Id": "kafka", "State": {"Status": status}, "Config": {"Tty": True}}
            case ["GET ", "containers", "kafka", "logs"]:
                return 200, b"the container's log"
            case ["POST ", "containers", "kafka", "start"]:
                self.process = subprocess.Popen(self.run(self.created[-1]["Cmd"]), stdout=subprocess.DEVNULL)
                return 200, {}
            case ["POST ", "containers", "kafka", "kill"] | ["DELETE ", "containers", "kafka"]:
                self.kill()
                return 200, {}
            case ["POST ", "containers", "kafka", "wait"]:
                return 200, {"StatusCode": self.process.wait()}
        return 404, {"message": f"the mock has no {request}"}

    def kill(self):
        with suppress(AttributeError):
            self.process.kill()
            self.process.wait()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = re.sub(r"^/v[\d.]+", "", urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, answer = self.server.answer(f"{self.command} {path}", body)
        answer = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass
