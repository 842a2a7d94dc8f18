"""A server in this process, and a client for it."""

import base64
import http.client
import json
import shutil
import threading
from contextlib import closing, contextmanager

from othello_cli.web.offered import OfferedAgents
from othello_cli.web.questions import Setup
from othello_cli.web.server import Server, listen
from tests.stored import wait_until

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
TOKEN = "0123456789abcdef" * 3


class Client:
    def __init__(self, port, server):
        self.port, self.url, self.server = port, f"http://127.0.0.1:{port}/", server

    @contextmanager
    def response(self, method, path, body=None, **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)) as link:
            link.request(method, path, body, {"Authorization": f"Bearer {TOKEN}", **headers})
            with link.getresponse() as response:
                yield response

    def send(self, *request, **headers):
        """The status and the text of the answer."""
        with self.response(*request, **headers) as response:
            return response.status, response.read().decode()

    def lines(self, name, /, **question):
        status, text = self.send("POST", f"/api/{name}", json.dumps(question))
        assert status == 200, text
        return [json.loads(line) for line in text.splitlines()]

    def result(self, name, /, **question):
        last = self.lines(name, **question)[-1]
        assert last.get("done"), last
        return last["result"]

    def error(self, name, /, **question):
        return self.lines(name, **question)[-1]["error"]


def upload(data, name="games", **others):
    data = data.encode() if isinstance(data, str) else data
    return {"name": name, "data": base64.b64encode(data).decode(), **others}


@contextmanager
def serving(*agents, port=0, seconds=300, seed=0):
    with listen(port) as listener, closing(OfferedAgents(agents, seconds)) as offered:
        server = Server(listener, Setup(offered, TOKEN, 8, seconds, seed=seed))
        client = Client(listener.getsockname()[1], server)
        thread = threading.Thread(target=server.run_until_stopped)
        thread.start()
        try:
            wait_until(lambda: server.started)
            yield client
        finally:
            server.should_exit = True
            thread.join()


def running_jobs():
    return sum(thread.name == "othello-web" for thread in threading.enumerate())
