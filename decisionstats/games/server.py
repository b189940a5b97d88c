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

from decisionstats.dataset.storage.study_database import STUDY_SUFFIXES
from decisionstats.errors import DataError
from decisionstats.games.rules import Arrival, GameRules, first_problem
from decisionstats.games.storage import Committer, Progress, open_study, progress_of
from decisionstats.games.study import RunningStudy

LARGEST_BODY = 65_536
USUAL_HOST, USUAL_PORT = "127.0.0.1", 8000
FILES = {
    "/": ("index.html", "text/html"),
    "/style.css": ("style.css", "text/css"),
    **{
        f"/{name}.js": (f"{name}.js", "text/javascript")
        for name in ("app", "presses", "welcome", "search", "guess", "board")
    },
}
HEADERS = [
    ("Cache-Control", "no-store"),
    ("Content-Security-Policy", "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
]


def serve(
    path: Path,
    kind: str,
    given: dict[str, Any],
    host: str | None,
    port: int | None,
    say: Callable[[str], None],
) -> None:
    """Run a study until the process is told to stop. Without a host or port, it keeps its last one."""
    progress = progress_of(path)
    host = host or (progress and progress.host) or USUAL_HOST
    if port is None:
        port = (progress and progress.port) or USUAL_PORT
    with _listen(host, port) as listener:
        port = listener.getsockname()[1]
        connection, game = open_study(path, kind, given)
        with closing(connection):
            connection.execute("UPDATE study SET host = ?, port = ?", (host, port))
            study = RunningStudy(connection, game)
            for own in study.games.values():
                own.deal()  # the first player should not wait for imports
            config = uvicorn.Config(
                create_app(study),
                access_log=False,  # it would hold addresses and participant ids
                http="h11",  # which limits the size of headers
                log_level="warning",
                headers=HEADERS,
                server_header=False,
                timeout_graceful_shutdown=5,
                ws="none",
            )
            url = _url(host, port)
            say(f"The {kind} game is at {url} and is stored in {path}. Stop it with Ctrl+C.")
            say(_status(path, game, progress, url))
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise DataError(
            f"Cannot listen at {_url(host, port)}: {error.strerror}. Stop what runs there, or give another "
            "--port or --host."
        ) from error
    # Connections inherit this. Without it, each answer's body waits some 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(host: str, port: int | None) -> str:
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def _status(path: Path, game: GameRules, progress: Progress | None, url: str) -> str:
    """Whether the study is new or resumed, and what may surprise the person who started it."""
    if progress is None:
        lines = [f"This is a NEW study: there was none in {path.resolve()}."]
        beside = [file.name for file in path.parent.iterdir() if file.suffix.lower() in STUDY_SUFFIXES]
        if others := sorted(set(beside) - {path.name}):
            lines.append(
                f"To resume another, stop and give it as --db. This folder has {', '.join(others[:5])}."
            )
    else:
        lines = [f"Resumed: {progress.started:,} player(s) have started, and {progress.finished:,} finished."]
        if progress.host is None:
            lines.append(
                "The file did not record its address. If this is another, restart with --port or --host."
            )
        elif (before := _url(progress.host, progress.port)) != url:
            lines.append(f"It was at {before} before. Players resume only at the link that they began with.")
    if game.conditions:
        lines.append(f"Conditions: {', '.join(game.conditions)}.")
    return "\n".join(lines)


def create_app(study: RunningStudy) -> Starlette:
    """The page and its four calls."""
    committer = Committer(study.connection)

    async def settings(request: Request) -> Response:
        return JSONResponse(study.game.welcome())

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
