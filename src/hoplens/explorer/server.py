"""The web server: on loopback only, behind a token that is part of every address."""

from __future__ import annotations

import json
import secrets
import socket
import threading
from collections.abc import AsyncIterator

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from hoplens.errors import InputError
from hoplens.explorer.packing import Json
from hoplens.explorer.page import static_files
from hoplens.explorer.questions import Desk
from hoplens.explorer.session import Session
from hoplens.explorer.uploads import MOST_UPLOAD_BYTES, Upload, as_options
from hoplens.text import to_json

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_MOST_QUESTION_BYTES = 4 << 20


async def _limited(request: Request, most: int) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > most:
            raise InputError(f"the page takes at most {most >> 20} MB; name larger files on the command line")
        yield chunk


async def _answer(request: Request, desk: Desk, name: str) -> Json | bytes:
    most = MOST_UPLOAD_BYTES if name == "upload" else _MOST_QUESTION_BYTES
    data = b"".join([chunk async for chunk in _limited(request, most)])
    if name == "upload":
        return desk.receive(Upload(request.query_params.get("name") or "file", data))
    try:
        body = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the question is not readable: {error}") from None
    if not isinstance(body, dict):
        raise InputError("a question is a JSON object")
    return await run_in_threadpool(desk.answer, name, body)


def make_app(session: Session, token: str) -> Starlette:
    files, desk = static_files(), Desk(session)

    async def respond(request: Request) -> Response:
        given, _, name = request.path_params["path"].partition("/")
        if not secrets.compare_digest(given.encode(), token.encode()):
            return PlainTextResponse("Open the whole address that hoplens printed.", 403)
        if request.method != "POST":
            name = name or "index.html"
            if name not in files:
                return PlainTextResponse("Not found.", 404)
            return Response(files[name], headers=_HEADERS, media_type=_TYPES[name.rpartition(".")[2]])
        try:
            answer = await _answer(request, desk, name)
        except (InputError, MemoryError, ClientDisconnect) as error:
            # Bad input is an ordinary answer, for the page to show: a browser logs every other status as a fault.
            answer = {"error": as_options(str(error)) or "there is not enough memory"}
        if isinstance(answer, bytes):
            return Response(answer, headers=_HEADERS, media_type="application/octet-stream")
        return Response(to_json(answer), headers=_HEADERS, media_type="application/json")

    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    return Starlette(routes=[Route("/{path:path}", respond, methods=["GET", "POST"])], middleware=[hosts])


class Server:
    """Serves a session from a background thread."""

    def __init__(self, session: Session, port: int) -> None:
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            raise InputError(f"cannot listen on port {port} ({error}); `port=0` picks a free one") from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        token = secrets.token_urlsafe(18)
        self.address = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
        config = uvicorn.Config(
            make_app(session, token), log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        while self._thread.is_alive():
            self._thread.join(0.5)

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join(3)
