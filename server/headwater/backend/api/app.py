"""Assemble the ASGI application from the API's routes, the Marquez routes and the web app."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cache

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match, Route
from starlette.types import Receive, Scope, Send

from headwater.backend.api import openapi
from headwater.backend.api.local_requests import NGINX_REFUSAL_PATH, explain_refusal
from headwater.backend.api.marquez import routes as marquez
from headwater.backend.api.routes import ENDPOINTS, health
from headwater.backend.api.routing import Endpoint, problem_response
from headwater.backend.api.services import Services, run_services
from headwater.backend.api.sign_on.routes import sign_on_routes
from headwater.backend.api.web import WebApp
from headwater.backend.store.database import DatabaseUnavailable
from headwater.model.errors import RequestError
from headwater.model.protocol import INCOMPLETE_HEADER
from headwater.model.server_urls import SERVER_SEGMENTS
from headwater.model.settings import ServerSettings

PREFIX = "/api/v1"


class _App(Starlette):
    """A Starlette application that sends requests for fixed paths straight to their endpoints.

    An `Endpoint` turns its own errors into responses, so it needs neither Starlette's router nor its middleware.
    """

    path_prefix: str
    fixed_endpoints: Mapping[tuple[str, str], Endpoint]  # by method and path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and self.path_prefix:
            scope = _under_prefix(scope, self.path_prefix)
        if scope["type"] == "http" and (endpoint := self.fixed_endpoints.get((scope["method"], scope["path"]))):
            await endpoint(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)


def _under_prefix(scope: Scope, prefix: str) -> Scope:
    """Return the scope as ASGI describes a mounted application: `root_path` is the prefix, and `path` begins with it.

    Some proxies remove the prefix, and health checks and local commands never send it, so it is added if it is missing.
    """
    if scope["path"].startswith(f"{prefix}/") or scope["path"] == prefix:
        return {**scope, "root_path": prefix}
    return {
        **scope,
        "root_path": prefix,
        "path": prefix + scope["path"],
        "raw_path": prefix.encode() + scope["raw_path"],
    }


def create_app(settings: ServerSettings, web_app: WebApp | None = None, wake_pipe: int | None = None) -> Starlette:
    """Build the application. It connects to the database when its lifespan starts. `wake_pipe` leads to the writer."""

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[dict[str, Services]]:
        async with run_services(settings, wake_pipe) as services:
            yield {"services": services}

    routes = [Route(PREFIX + endpoint.path, endpoint, methods=[endpoint.method]) for endpoint in ENDPOINTS]
    routes += [Route(endpoint.path, endpoint, methods=[endpoint.method]) for endpoint in health.routes]
    routes += [
        Route("/healthz", health.check_liveness),
        Route("/readyz", health.check_readiness),
        Route("/openapi.json", _get_openapi),
        Route(NGINX_REFUSAL_PATH, _refuse_nginx),
    ]
    routes += sign_on_routes(settings)
    routes += [Route("/marquez/{rest:path}", marquez.MarquezRoutes())]
    cors = Middleware(
        CORSMiddleware,
        allow_origins=settings.cors_origins,
        allow_methods=["*"],
        allow_headers=["Authorization"],
        expose_headers=[INCOMPLETE_HEADER],
    )
    app = _App(
        routes=routes,
        lifespan=lifespan,
        middleware=[cors] if settings.cors_origins else [],
        exception_handlers={
            HTTPException: _handle_unmatched,
            RequestError: _handle_error,
            DatabaseUnavailable: _handle_error,
        },
    )
    # With CORS configured, every request must pass through the middleware.
    fixed = [] if settings.cors_origins else [endpoint for endpoint in ENDPOINTS if "{" not in endpoint.path]
    app.path_prefix = settings.path_prefix
    app.fixed_endpoints = {(endpoint.method, app.path_prefix + PREFIX + endpoint.path): endpoint for endpoint in fixed}
    app.router.redirect_slashes = False
    app.state.web_app = web_app or WebApp()
    return app


@cache
def _openapi_json(path_prefix: str) -> bytes:
    return msgspec.json.encode(openapi.document(ENDPOINTS, PREFIX) | {"servers": [{"url": path_prefix or "/"}]})


async def _get_openapi(request: Request) -> Response:
    return Response(_openapi_json(request.app.path_prefix), media_type="application/json")


async def _refuse_nginx(request: Request) -> Response:
    return problem_response(403, explain_refusal(request.scope, "the request came through the nginx proxy"))


async def _handle_error(_: Request, error: Exception) -> Response:
    """Answer for a route that is not an `Endpoint`, and so does not handle its own errors."""
    if isinstance(error, RequestError):
        return problem_response(error.status, error)
    return problem_response(503, "the database is unavailable")


async def _serve_web_app(request: Request) -> Response | None:
    """Return the web app's page or one of its static files, or None if the path belongs to neither.

    The web app is a fallback and not a catch-all route. With a catch-all GET route, an event posted to a wrong path
    would get a 405 about its method, instead of a 404 that says where events go.
    """
    web_app: WebApp = request.app.state.web_app
    first_segment, _, rest = request.scope["path"].removeprefix(request.app.path_prefix)[1:].partition("/")
    if first_segment == "static":
        return await run_in_threadpool(web_app.file, rest, request)
    return None if first_segment in SERVER_SEGMENTS else await run_in_threadpool(web_app.page, request.app.path_prefix)


async def _handle_unmatched(request: Request, _: Exception) -> Response:
    """Handle a request that matched no route: serve the web app, or else explain the 404 or 405."""
    if request.method in ("GET", "HEAD") and (response := await _serve_web_app(request)):
        return response
    path = request.scope["path"][:300]
    routes = [route for route in request.app.routes if route.matches(request.scope)[0] != Match.NONE]
    if methods := ", ".join(sorted({method for route in routes for method in route.methods})):
        return problem_response(405, f"{path} takes {methods}, not {request.method}", {"Allow": methods})
    root = request.app.path_prefix
    return problem_response(
        404, f"there is no route {path}; events go to {root}{PREFIX}/lineage, and {root}/openapi.json lists the rest"
    )
