"""Destinations on loopback: a webhook, and the real Alertmanager."""

import json
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

from tests.kafka.broker import free_ports
from tests.kafka.deployment import wait_for

TOKEN = "t0ken-for-tests"


class Webhook(ThreadingHTTPServer):
    """Keeps the JSON that it accepts. It answers with `status`, once `answering` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status, self.attempts, self.received, self.answering = 200, 0, [], threading.Event()
        self.answering.set()
        self.place = f"127.0.0.1:{self.server_port}"
        self.url = f"json://{self.place}/{TOKEN}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def titles(self):
        return [each["title"] for each in self.received]

    def handle_error(self, *_):
        pass  # the sender gave up waiting

    def close(self):
        self.answering.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["Content-Length"])), self.server.status
        self.server.attempts += 1
        self.server.answering.wait()
        if status == 200:
            self.server.received.append(json.loads(body))
        self._answer(status)

    def do_GET(self):
        self._answer(200)

    def _answer(self, status):
        self.send_response(status)
        self.send_header("Location", "/login")
        self.end_headers()

    def log_message(self, *_):
        pass


class Alertmanager:
    def __init__(self, program, folder):
        place, config = f"127.0.0.1:{free_ports(1)[0]}", folder / "alertmanager.yml"
        config.write_text("route: {receiver: nobody}\nreceivers: [{name: nobody}]\n")
        options = {"config.file": config, "storage.path": folder, "web.listen-address": place}
        self._command = [program, "--cluster.listen-address=", *(f"--{key}={value}" for key, value in options.items())]
        self.url = f"http://{place}"
        self.start()

    def start(self):
        self._process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        wait_for(lambda: self.firing() is not None, "Alertmanager")

    def close(self):
        self._process.kill()
        self._process.wait()

    def firing(self):
        with suppress(URLError), build_opener(ProxyHandler({})).open(f"{self.url}/api/v2/alerts") as answer:
            return json.load(answer)

    def sensors(self):
        return sorted(alert["labels"]["sensor"] for alert in self.firing())
