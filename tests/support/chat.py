"""A mock of an OpenAI-compatible server on loopback, and a graph whose passages tell it the truth."""

import json
import math
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random

from helpers import TRIPLE, write_table
from servers import HOST

import kgeval_spark as kg

_random = Random(5)
TRUTH = {
    (f"Drug {i}", ("treats", "causes")[i % 2], f"Ailment {i}"): _random.random() < 0.6 for i in range(400)
}
LABELS = {kg.belief_id(*triple): true for triple, true in TRUTH.items()}


def passage(triple):
    """One in ten misleads."""
    supports = TRUTH[triple] != (Random(str(triple)).random() < 0.1)
    return f"Trials {'confirm' if supports else 'refute'} that {' '.join(triple)}."


def graph_file(path, passages=None):
    rows = [(*triple, (passages or {}).get(triple, passage(triple))) for triple in TRUTH]
    return write_table(path, (*TRIPLE, "evidence"), rows)


def completion(text, chances=None, finish="stop"):
    top = [{"token": word, "logprob": math.log(chance)} for word, chance in (chances or {}).items()]
    logprobs = {"content": [{"token": text, "top_logprobs": top}]} if chances else None
    return {"choices": [{"message": {"content": text}, "logprobs": logprobs, "finish_reason": finish}]}


def prompt_of(body):
    return body["messages"][-1]["content"]


def reading(body):
    yes = 0.9 if "confirm" in prompt_of(body) else 0.2
    return completion("Yes" if yes > 0.5 else "No", {"Yes": yes, "No": 1 - yes})


@contextmanager
def chat_server(answer=reading):
    """`answer` returns a reply, or a status, a text and headers. The server has its `url` and `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply({"data": [{"id": "mock"}]})

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append(body | {"key": self.headers["Authorization"], "path": self.path})
            self.reply(answer(body))

        def reply(self, given):
            status, text, headers = given if isinstance(given, tuple) else (200, json.dumps(given), {})
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(text.encode())}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer((HOST, 0), Handler)
    server.url, server.requests = f"http://{HOST}:{server.server_port}/v1", []
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
