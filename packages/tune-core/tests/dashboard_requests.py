"""Requests to optuna-dashboard's application, with no server."""

import io
import json
from wsgiref.util import setup_testing_defaults


def page(study):
    return f"/api/studies/{study._study_id}"


def request(app, path, method="GET", content=None, host="localhost:8080"):
    environ, answered = {"PATH_INFO": path, "REQUEST_METHOD": method, "HTTP_HOST": host}, []
    if content is not None:
        sent = json.dumps(content).encode()
        environ |= {"CONTENT_TYPE": "application/json", "CONTENT_LENGTH": str(len(sent))}
        environ["wsgi.input"] = io.BytesIO(sent)
    setup_testing_defaults(environ)
    response = app(environ, lambda status, *_: answered.append(status))
    body = b"".join(response)
    getattr(response, "close", lambda: None)()
    return int(answered[0][:3]), body.decode()


def fetch(app, path):
    def refuse_constant(name):
        raise AssertionError(f"A browser cannot read {name}")

    status, body = request(app, path)
    assert status == 200, body
    return json.loads(body, parse_constant=refuse_constant)
