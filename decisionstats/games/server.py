"""The HTTP side of a study."""

import logging
import re
import socket
import sqlite3
from collections.abc import Callable
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from typing import Any

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from decisionstats.errors import DataError
from decisionstats.games.rules import Arrival, first_problem
from decisionstats.games.storage import Committer, open_study
from decisionstats.games.study import Study

LARGEST_BODY = 65_536
FILES = {
    "/": ("index.html", "text/html"),
    "/style.css": ("style.css", "text/css"),
    "/app.js": ("app.js", "text/javascript"),
    "/search.js": ("search.js", "text/javascript"),
    "/guess.js": ("guess.js", "text/javascript"),
}
HEADERS = [
    ("Cache-Control", "no-store"),
    ("Content-Security-Policy", "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
]


def serve(
    path: Path, kind: str, given: dict[str, Any], host: str, port: int, ready: Callable[[str], None]
) -> None:
    """Run a study until the process is told to stop. `ready` is given its URL once it accepts players."""
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    with socket.create_server((host, port), family=family) as listener:
        # Connections inherit this. Without it, each answer's body waits some 40 ms behind its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection, game = open_study(path, kind, given)
        with closing(connection):
            config = uvicorn.Config(
                create_app(Study(connection, game)),
                access_log=False,  # it would hold addresses and participant ids
                http="h11",  # which limits the size of headers
                log_level="warning",
                headers=HEADERS,
                server_header=False,
                timeout_graceful_shutdown=5,
                ws="none",
            )
            ready(f"http://{shown}:{listener.getsockname()[1]}/")
            uvicorn.Server(config).run([listener])


def create_app(study: Study) -> Starlette:
    """The page and its four calls."""
    committer = Committer(study.connection)

    async def settings(request: Request) -> Response:
        return JSONResponse(study.game.public())

    async def view(request: Request) -> Response:
        key = _key(request)
        return JSONResponse(await committer.run(lambda: study.view(key)))

    async def start(request: Request) -> Response:
        key, arrival = _key(request), Arrival.model_validate_json(await request.body(), strict=True)
        return JSONResponse(await committer.run(lambda: study.start(key, arrival)))

    async def decide(request: Request) -> Response:
        key, move = _key(request), study.game.move_type.model_validate_json(await request.body(), strict=True)
        return JSONResponse(await committer.run(lambda: study.decide(key, move)))

    return Starlette(
        routes=[
            *(_file_route(url, *file) for url, file in FILES.items()),
            Route("/api/settings", settings),
            Route("/api/view", view),
            Route("/api/start", start, methods=["POST"]),
            Route("/api/decide", decide, methods=["POST"]),
        ],
        exception_handlers={
            ValidationError: lambda _, error: PlainTextResponse(first_problem(error), 422),
            DataError: lambda _, error: PlainTextResponse(str(error), 422),
            ClientDisconnect: lambda _, error: Response(status_code=400),
            sqlite3.Error: _database_trouble,
        },
        max_body_size=LARGEST_BODY,
    )


def _file_route(url: str, name: str, media_type: str) -> Route:
    content = files("decisionstats.games").joinpath("static", name).read_bytes()

    async def send(request: Request) -> Response:
        return Response(content, media_type=media_type)

    return Route(url, send)


def _key(request: Request) -> str:
    key = request.headers.get("X-Player-Key", "")
    if not re.fullmatch("[0-9a-f]{32}", key):
        raise HTTPException(400, "X-Player-Key must be 32 hexadecimal digits.")
    return key


def _database_trouble(request: Request, error: Exception) -> Response:
    logging.getLogger("uvicorn.error").error(
        "The database cannot be written (%s); players are waiting.", error
    )
    return PlainTextResponse("The study cannot be saved just now.", 503)
