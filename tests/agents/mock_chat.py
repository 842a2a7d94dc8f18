"""A chat server on loopback, whose answers a test decides."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}


def failure(status, message="sorry", **headers):
    return status, {"error": {"message": message}}, {"retry-after": "0.001", **headers}


def first_legal(request):
    move = re.search(r"Legal moves: (\w+)", request["messages"][0]["content"])[1]
    return completion(rf"Not h9. \boxed{{{move}}}")


class MockChat(ThreadingHTTPServer):
    """Gives the answers in `script`, and then those of `usual`.

    An answer is `(status, body[, headers])`, None to hang up, or a function of the request.
    """

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.usual = [], first_legal
        self.requests, self.headers = [], []
        self.lock, self.ended = threading.Lock(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def spec(self, options=""):
        return f"llm:{options}{':' if options else ''}tiny@{self.url}"

    def never_answer(self, request):
        self.ended.wait()

    def __exit__(self, *_):
        self.ended.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with server.lock:
            server.requests.append(request)
            server.headers.append({name.lower(): value for name, value in self.headers.items()})
            answer = server.script.pop(0) if server.script else server.usual
        if (answer := answer(request) if callable(answer) else answer) is None:
            return
        status, body, headers = (*answer, {})[:3]
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        usual = {"content-type": "application/json", "content-length": len(content)}
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
