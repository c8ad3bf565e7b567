"""Low-confidence lines and a vision-language model, which is a local mock here."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from Levenshtein import distance
from PIL import Image
from support import LETTER, compute_cer, get_true_text, run_command

TRUE_TEXT = get_true_text(LETTER)


@contextmanager
def run_mock_server(respond):
    """`respond` gets the handler and the prompt. Yields the URL and the list of requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            with suppress(OSError):
                respond(self, requests[-1]["messages"][0]["content"][1]["text"])

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", requests
        server.shutdown()


def send_answer(handler, text):
    handler.send_response(200 if handler.path == "/v1/chat/completions" else 404)
    handler.end_headers()
    handler.wfile.write(json.dumps({"choices": [{"message": {"content": text}}]}).encode())


def answer_truly(handler, prompt):
    first_reading = prompt.splitlines()[1]
    send_answer(
        handler, min(TRUE_TEXT.splitlines(), key=lambda line: distance(line, first_reading))
    )


def answer_slowly(handler, prompt):
    handler.send_response(200)
    handler.end_headers()
    while True:
        handler.wfile.write(b" ")
        time.sleep(0.1)


@pytest.fixture(scope="module")
def blurred(tmp_path_factory):
    """The page's path, and its first reading."""
    path = tmp_path_factory.mktemp("blurred") / "page.jpg"
    Image.open(LETTER).reduce(4).save(path, quality=25)
    return path, run_command("read", path, "--language=uk").stdout


def read_with_endpoint(path, url):
    return run_command(
        "read", path, "--language=uk", "--vlm-url", url, "--vlm-model=m", "--vlm-seconds=2"
    )


def test_plausible_answer_replaces_the_first_reading(blurred):
    path, first = blurred
    with run_mock_server(answer_truly) as (url, requests):
        text = read_with_endpoint(path, url).stdout
    assert compute_cer(TRUE_TEXT, text) < compute_cer(TRUE_TEXT, first)
    assert 0 < len(requests) < len(first.splitlines()) and requests[0]["model"] == "m"


@pytest.mark.parametrize(
    "respond",
    [
        lambda handler, _: send_answer(handler, "На жаль, я не можу це прочитати"),
        lambda handler, _: send_answer(handler, None),
        lambda handler, _: handler.send_error(500),
        answer_slowly,
    ],
)
def test_first_reading_is_kept_on_any_failure(blurred, respond):
    path, first = blurred
    with run_mock_server(respond) as (url, requests):
        assert read_with_endpoint(path, url).stdout == first and requests
