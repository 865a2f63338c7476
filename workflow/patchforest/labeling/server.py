"""The page's server. It listens on loopback only, and every address starts with a secret token."""

import asyncio
import io
import secrets
import socket
import threading
import webbrowser
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from PIL import Image
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from patchforest.core.errors import InputError
from patchforest.core.paths import PACKAGE
from patchforest.labeling import views
from patchforest.labeling.session import Session
from patchforest.report.pictures import viewed

_PAGE = Path(__file__).with_name("page")
_FILES = {"": _PAGE / "index.html", "look.css": PACKAGE / "report/look.css"}
_FILES |= {name: _PAGE / name for name in ("page.css", "page.js", "dom.js")}
_EDGES = {"small": 320, "large": 1200, "full": 4096}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; "
    "style-src 'self' 'unsafe-inline'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_LONGEST_WAIT = 500  # times 20 ms
_MOST_BYTES = 5_000_000


def application(session: Session, token: str, port: int) -> Starlette:
    board, hosts = session.board, (f"127.0.0.1:{port}", f"localhost:{port}")

    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        """Another site in the same browser can send requests here, but cannot know the token."""
        host, given = request.headers.get("host"), request.scope["path"].split("/")[1]
        is_ours = (
            host in hosts and request.headers.get("origin", f"http://{host}") == f"http://{host}"
        )
        if not is_ours or not secrets.compare_digest(given.encode(), token.encode()):
            return PlainTextResponse("Open the address that `patchforest label` printed.", 403)
        response = await answer(request)
        response.headers.update(_HEADERS)
        return response

    def number(value: Any) -> int:
        if type(value) is not int or not 0 <= value < len(board.digests):
            raise HTTPException(404, "There is no such picture.")
        return value

    async def state(request: Request) -> Response:
        """Answers as soon as there is something newer than what the page has."""
        for _ in range(_LONGEST_WAIT):
            if str(session.version) != request.query_params.get("after"):
                break
            await asyncio.sleep(0.02)
        return JSONResponse(await run_in_threadpool(views.state, session))

    def pictures(request: Request) -> Response:
        given = (request.query_params.get(name, "") for name in ("show", "class", "order", "text"))
        show, name, order, text = given
        start = max(int(request.query_params.get("start", 0)), 0)
        return JSONResponse(views.listing(session, show or "all", name, order, text, start))

    def picture(request: Request) -> Response:
        i, edge = number(request.path_params["id"]), _EDGES[request.path_params["size"]]
        pixels = viewed(board.pictures[i], session.settings.description.reading, edge, 0)
        if not (name := request.query_params.get("heat")):
            return _jpeg(Image.fromarray(pixels), "private, max-age=3600")
        if not session.evidence:
            raise InputError("The pictures are still being described.")
        return _jpeg(session.evidence.overlay(board, i, name, pixels), "no-store")

    def act(action: str, body: dict[str, Any]) -> dict[str, Any]:
        changed = []
        with session.lock:
            if action == "label":
                labels = {number(i): name and str(name) for i, name in body["labels"]}
                board.label(labels, body.get("random") is True)
                changed = list(labels)
            elif action == "skip":
                board.passed = board.passed | {number(body["id"])} if "id" in body else set()
            elif action == "undo":
                changed = board.undo()
            elif action == "add":
                board.add_class(str(body["name"]))
            elif action == "rename":
                board.rename(str(body["old"]), str(body["name"]))
            else:
                {"train": session.train, "sort": session.sort}[action]()
            session.changed(labels=action in ("label", "skip", "undo", "rename"))
        return views.state(session) | {
            "changed": [views.item(session, i) for i in changed[: views.PAGE]]
        }

    async def post(request: Request) -> Response:
        if int(request.headers["content-length"]) > _MOST_BYTES:
            raise HTTPException(413, "That is too much at once.")
        return JSONResponse(
            await run_in_threadpool(act, request.path_params["action"], await request.json())
        )

    def file(request: Request) -> Response:
        name = request.path_params.get("name", "")
        results = {name: board.place.folder / name for name in ("report.html", "model.h5")}
        if not (path := (_FILES | results).get(name)) or not path.is_file():
            raise HTTPException(404)
        return FileResponse(path, headers={"Cache-Control": "no-cache"})

    def refuse(_: Request, error: Exception) -> Response:
        text = str(error) if isinstance(error, InputError) else "The request was not understood."
        return PlainTextResponse(text, 400)

    routes = [
        Route("/state", state),
        Route("/pictures", pictures),
        Route("/picture/{id:int}/{size}", picture),
        Route("/do/{action}", post, methods=["POST"]),
        Route("/", file),
        Route("/{name}", file),
    ]
    return Starlette(
        routes=[Mount(f"/{token}", routes=routes)],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)],
        exception_handlers=dict.fromkeys((ValueError, KeyError, TypeError), refuse),
    )


def _jpeg(image: Image.Image, caching: str) -> Response:
    image.save(buffer := io.BytesIO(), "JPEG", quality=90)
    return Response(buffer.getvalue(), media_type="image/jpeg", headers={"Cache-Control": caching})


def serve(session: Session, port: int, browse: bool) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError):
        raise InputError(
            f"Port {port} cannot be used. Choose another, or leave --port out."
        ) from None
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    address = f"http://127.0.0.1:{port}/{token}/"
    print(f"{address}\nLabels are saved to {session.board.place.home}. Ctrl-C stops.", flush=True)
    session.start()
    if browse:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    options: dict[str, Any] = {"log_level": "critical", "timeout_graceful_shutdown": 0.2}
    config = uvicorn.Config(application(session, token, port), proxy_headers=False, **options)
    try:
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
    finally:
        session.stop()
