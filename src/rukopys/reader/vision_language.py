"""Asking a vision-language model, behind an OpenAI-compatible endpoint, to read a line."""

import base64
import json
import logging
import os
import socket
import threading
from contextlib import closing, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from rukopys.arrays import GrayImage
from rukopys.errors import OptionError
from rukopys.imaging.operations import encode_jpeg

logger = logging.getLogger(__name__)

_PROMPT = (
    "The image shows one line of handwriting in the language `{language}`. Another system read it"
    " as:\n{text}\nReply with only the exact text of the line. Keep the writer's spelling."
)
_MAX_RESPONSE_BYTES, _MAX_TOKEN_COUNT = 1 << 20, 200


@dataclass(frozen=True)
class VisionEndpoint:
    """`url` is the API's base, such as `http://127.0.0.1:8000/v1`. `seconds` bounds one page."""

    url: str
    model: str = ""
    seconds: float = 20.0

    def __post_init__(self) -> None:
        with suppress(ValueError):
            parts = urlsplit(self.url)
            if (
                parts.scheme in ("http", "https")
                and parts.hostname
                and parts.port != 0
                and not parts.username
            ):
                return
        raise OptionError("--vlm-url: expected an address such as http://127.0.0.1:8000/v1")

    def read_line(
        self, crop: GrayImage, text: str, language: str, timeout_seconds: float
    ) -> str | None:
        """Return None on any failure. No proxy or redirect takes the image to another host."""
        image_url = f"data:image/jpeg;base64,{base64.b64encode(encode_jpeg(crop)).decode()}"
        content = [
            {"type": "image_url", "image_url": {"url": image_url}},
            {"type": "text", "text": _PROMPT.format(language=language, text=text)},
        ]
        body = {
            "model": self.model,
            "messages": [{"role": "user", "content": content}],
            "temperature": 0,
            "max_tokens": _MAX_TOKEN_COUNT,
        }
        from http.client import HTTPException

        try:
            response = json.loads(self._post_json(json.dumps(body), timeout_seconds))
            return " ".join(response["choices"][0]["message"]["content"].split())
        except (
            OSError,
            HTTPException,
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
        ) as error:
            logger.warning(
                "%s: no answer (%s); the first readings are kept", self.url, type(error).__name__
            )
            return None

    def _post_json(self, body: str, timeout_seconds: float) -> bytes:
        from http.client import HTTPConnection, HTTPSConnection  # TLS takes memory in each worker

        parts, headers = urlsplit(self.url), {"Content-Type": "application/json"}
        if key := os.environ.get("RUKOPYS_VLM_KEY"):
            headers["Authorization"] = f"Bearer {key}"
        connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        with closing(connect(parts.netloc, timeout=timeout_seconds)) as connection:
            connection.request("POST", f"{parts.path.rstrip('/')}/chat/completions", body, headers)
            # A socket's timeout restarts with each byte, so a slow answer would be unbounded.
            timer = threading.Timer(timeout_seconds, _shut_down_socket, [connection.sock])
            timer.start()
            try:
                return connection.getresponse().read(_MAX_RESPONSE_BYTES)
            finally:
                timer.cancel()


def _shut_down_socket(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
