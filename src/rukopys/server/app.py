"""The HTTP routes. The server listens on loopback only, and rejects cross-site requests."""

import hashlib
import os
import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote

from flask import Flask, Response, abort, request, send_file
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from rukopys.batch.job_store import JOB_STORE_NAME
from rukopys.datasets.jsonl import METADATA_NAME
from rukopys.document.regions import LOW_CONFIDENCE_THRESHOLD
from rukopys.errors import (
    DocumentError,
    EditConflictError,
    InputError,
    InvalidEditError,
    OptionError,
    PageNotFoundError,
    UnwritableFileError,
    WorkspaceError,
)
from rukopys.files import JsonObject
from rukopys.options import ExportFormat, parse_choice
from rukopys.server.downloads import write_download
from rukopys.server.edits import parse_box
from rukopys.server.results import ResultsStore
from rukopys.server.service import DEFAULT_TRAINING_MINUTES, CorrectionService
from rukopys.server.workspace import Workspace
from rukopys.text.escaping import replace_unprintable

_MAX_UPLOAD_BYTES = 1 << 30
_MAX_TRAINING_MINUTES = 24 * 60
_STATUS_CODES: dict[type, int] = {PageNotFoundError: 404, UnwritableFileError: 507}


def run_server(
    directory: Path,
    port: int,
    model: Path | None,
    quality: str,
    language: str,
    on_ready: Callable[[str], None],
) -> None:
    """Serve until interrupted. `on_ready` gets the URL once the port is open."""
    directory = directory.absolute()
    is_results = (directory / JOB_STORE_NAME).is_file() and not (
        directory / "train" / METADATA_NAME
    ).exists()
    store = ResultsStore(directory) if is_results else Workspace(directory)
    with closing(CorrectionService(store, model, quality, language)) as service:
        try:
            server: Any = create_server(create_app(service), host="127.0.0.1", port=port, threads=8)
        except OSError as error:
            message = f"port {port}: {error.strerror}; choose another with --port"
            raise OptionError(message) from error
        on_ready(f"http://127.0.0.1:{server.effective_port}/")
        server.run()


def create_app(service: CorrectionService) -> Flask:
    app, store = Flask(__name__), service.store
    # The host allowlist prevents DNS rebinding.
    app.config.update(
        TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=_MAX_UPLOAD_BYTES
    )
    app.before_request(_reject_cross_site_request)
    app.after_request(_add_security_headers)
    _register_error_handlers(app)

    @app.get("/")
    def get_index() -> Response:
        return app.send_static_file("index.html")

    def get_workspace() -> Workspace:
        if not service.workspace:
            raise WorkspaceError("the pages of a results directory are those of `rukopys read`")
        return service.workspace

    @app.get("/state")
    def get_state() -> JsonObject:
        """`pages` is left out if the client has this `revision`."""
        with store.lock:
            entries, revision = store.list_entries(), store.revision
            is_known = request.args.get("revision", type=int) == revision
            pages = {} if is_known else {"pages": list(entries.values())}
        return pages | {
            "revision": revision,
            "workspace": hashlib.sha256(os.fsencode(store.directory.resolve())).hexdigest()[:16],
            "isResults": not service.workspace,
            "offeredCount": len(service.offered_files),
            "failures": list(service.failures),
            "teaching": service.fine_tuning.status,
            "time": time.time(),
            "lowConfidenceThreshold": LOW_CONFIDENCE_THRESHOLD,
        }

    @app.post("/pages")
    def upload_file() -> JsonObject:
        file = request.files["file"]
        name = replace_unprintable(file.filename or "page")
        with tempfile.TemporaryDirectory() as directory:
            file.save(path := Path(directory) / "upload")
            try:
                return {"addedCount": get_workspace().add_file(path, name)}
            except DocumentError as error:
                raise type(error)(str(error).replace(str(path), name)) from error
            finally:
                service.schedule_unread_pages()

    @app.post("/import")
    def import_files() -> JsonObject:
        service.import_offered_files()
        return {}

    @app.get("/pages/<page_id>")
    def get_page(page_id: str) -> JsonObject:
        with store.lock:
            return store.load_row(page_id) | {"revision": store.revision}

    @app.patch("/pages/<page_id>")
    def edit_page(page_id: str) -> tuple[JsonObject, int]:
        """A conflict also returns the page, for the user to choose between the versions."""
        changes = _get_body().get("changes")
        with store.lock:
            try:
                store.edit_page(page_id, changes)
            except EditConflictError as error:
                return _describe_error(error) | {"page": get_page(page_id)}, 409
            return get_page(page_id), 200

    @app.patch("/pages/<page_id>/entry")
    def update_entry(page_id: str) -> JsonObject:
        get_workspace().update_entry(page_id, _get_body())
        service.schedule_unread_pages()
        return {}

    @app.get("/pages/<page_id>/image")
    def get_image(page_id: str) -> Response:
        return Response(store.load_jpeg(page_id, False), mimetype="image/jpeg")

    @app.post("/pages/<page_id>/recognition")
    def recognize_box(page_id: str) -> JsonObject:
        bbox = parse_box(_get_body().get("bbox"), store.load_page(page_id).size)
        return {"text": service.recognize_box(page_id, bbox, request.args.get("rotation", 0, int))}

    @app.get("/search")
    def search_pages() -> JsonObject:
        matches = store.find_matches(request.args.get("query", ""))
        return {"hits": [match._asdict() | {"page_id": page_id} for page_id, match in matches]}

    @app.get("/export/<format_name>")
    def export_pages(format_name: str) -> Response:
        export_format = parse_choice(ExportFormat, format_name, "format")
        file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
        name = write_download(store, request.args.getlist("page"), export_format, file)
        file.seek(0)
        response = send_file(file, as_attachment=True, download_name=name)
        response.headers["X-File-Name"] = quote(name)
        return response

    @app.post("/train")
    def start_training() -> JsonObject:
        minutes = _get_body().get("minutes", DEFAULT_TRAINING_MINUTES)
        if not (isinstance(minutes, int | float) and 0 < minutes <= _MAX_TRAINING_MINUTES):
            raise InvalidEditError(f"minutes must be a number up to {_MAX_TRAINING_MINUTES}")
        service.start_training(minutes)
        return {}

    @app.delete("/train")
    def cancel_training() -> JsonObject:
        service.fine_tuning.cancel()
        return {}

    return app


def _get_body() -> JsonObject:
    if not isinstance(body := request.get_json(), dict):
        raise InvalidEditError("the request's body must be a JSON object")
    return body


def _describe_error(error: Exception) -> JsonObject:
    """The page words the error in the user's language, by its `code`."""
    return {"error": str(error), "code": type(error).__name__}


def _register_error_handlers(app: Flask) -> None:
    """The page retries an edit after a 5xx status."""

    def handle_error(error: Exception) -> tuple[JsonObject, int]:
        status = getattr(error, "code", None) or _STATUS_CODES.get(type(error), 400)
        return _describe_error(error), status

    app.register_error_handler(InputError, handle_error)
    app.register_error_handler(HTTPException, handle_error)
    app.register_error_handler(sqlite3.Error, lambda error: (_describe_error(error), 507))


def _reject_cross_site_request() -> None:
    own_origin = request.host_url.removesuffix("/")
    is_same_site = request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
    if not is_same_site or request.headers.get("Origin", own_origin) != own_origin:
        abort(403, "Requests from other sites are refused")


def _add_security_headers(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = "default-src 'self'; frame-ancestors 'none'"
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response
