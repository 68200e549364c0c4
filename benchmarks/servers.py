"""Starts `icdchap serve` or `icdchap review` on a free loopback port, and calls it."""

import json
import os
import re
import secrets
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPResponse
from typing import Any

import psutil
from processes import ICDCHAP

TOKEN = secrets.token_urlsafe()


@dataclass
class Server:
    port: int
    process: psutil.Process


class Client(HTTPConnection):
    def __init__(self, server: Server) -> None:
        super().__init__("127.0.0.1", server.port, timeout=120)
        self.statuses: Counter[int] = Counter()

    def ask(self, path: str, body: Any = None, token: str = TOKEN) -> HTTPResponse:
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
        self.request("GET" if body is None else "POST", path, content, headers)
        response = self.getresponse()
        self.statuses[response.status] += 1
        return response

    def call(self, path: str, body: Any = None, token: str = TOKEN) -> tuple[int, Any]:
        response = self.ask(path, body, token)
        return response.status, json.load(response)


@contextmanager
def running(*arguments: str) -> Iterator[Server]:
    command = [*ICDCHAP, *arguments, "--port", "0"]
    with subprocess.Popen(command, env=os.environ | {"ICDCHAP_TOKEN": TOKEN}, stdout=subprocess.PIPE) as process:
        try:
            found = process.stdout and re.search(rb"127.0.0.1:(\d+)", process.stdout.readline())
            if not found:
                sys.exit("The server did not start")
            yield Server(int(found[1]), psutil.Process(process.pid))
        finally:
            process.terminate()
            process.wait()
