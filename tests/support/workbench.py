"""The workbench serving a folder, and a plain client for it."""

import asyncio
import http.client
import json as jsonlib
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

import pytest

from acerto.web.server import listening
from support.forms import form_in, words_of


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return jsonlib.loads(self.body)


@dataclass
class Client:
    """Like a program, it sends no cookie and no Origin. It follows a redirect unless told not to."""

    url: str

    def send(self, method, path, json=None, form=None, body=None, headers=None, follow=True):
        given = dict(headers or {})
        if json is not None:
            body, given = jsonlib.dumps(json).encode(), {"Content-Type": "application/json", **given}
        if form is not None:
            body = urlencode(form, doseq=True).encode()
            given = {"Content-Type": "application/x-www-form-urlencoded", **given}
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=200)
        try:
            connection.request(method, path, body, given)
            response = connection.getresponse()
            reply = Reply(response.status, response.headers, response.read())
        finally:
            connection.close()
        assert reply.status != 500, reply.text[-600:]
        return self.get(reply.headers["Location"], headers=headers) if follow and reply.status == 303 else reply

    def get(self, path, **options):
        return self.send("GET", path, **options)

    def post(self, path, json=None, **options):
        return self.send("POST", path, json, **options)


@contextmanager
def serving_folder(folder, **options):
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    server = listening(folder, **options)
    try:
        url = asyncio.run_coroutine_threadsafe(server.__aenter__(), loop).result()
        try:
            yield Client(url)
        finally:
            asyncio.run_coroutine_threadsafe(server.__aexit__(None, None, None), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@pytest.fixture
def workbench(project):
    """A client of the workbench, which serves the project's folder."""
    with serving_folder(project.folder) as client:
        yield client


def tried(project, http):
    """The words that “Try it” shows for a saved webhook."""
    project.write("hook.yaml", {"agent": {"http": http}, "timeout": 200})
    with serving_folder(project.folder) as client:
        form = form_in(client.get("/suites/hook/agent"), "/agent")
        return words_of(client.post("/suites/hook/webhook", form=form.fields))
