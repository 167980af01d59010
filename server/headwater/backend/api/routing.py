"""Turn a typed handler function into an ASGI endpoint.

The handler's annotations validate the request, and also describe it in the OpenAPI document.
"""

import inspect
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime
from http import HTTPStatus
from typing import Any, TypeVar, get_type_hints

import msgspec
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from headwater.backend.api.access import authorise, response_headers
from headwater.backend.api.answer_masking import masked_if_due, masking_due
from headwater.backend.api.completeness import check_completeness, incomplete_reason, with_incomplete_reason
from headwater.backend.api.long_reads import PassedRequest
from headwater.backend.api.metrics import RequestTimer
from headwater.backend.api.query_string import NoQuery, decode_query
from headwater.backend.api.request_body import BODY_COMPLETE_KEY, RequestBody, decode_body
from headwater.backend.api.services import Services
from headwater.backend.ingest.validation import to_utc
from headwater.backend.query.long_reads import LongRead, must_stay_short
from headwater.backend.store.database import DatabaseUnavailable, DbConnection, QueryCancelled
from headwater.model.actors import EDITORS, READERS, Actor, Role
from headwater.model.errors import Forbidden, RequestError, Unauthorised
from headwater.model.protocol import INCOMPLETE_HEADER
from headwater_parsers.credentials import scrub_name
from headwater_parsers.names import replace_nul

log = logging.getLogger(__name__)
Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])
# The process for long reads sets this key in a request's ASGI state to the caller that the worker has authorised.
PASSED_ACTOR_KEY = "passed_actor"
_encode_json = msgspec.json.Encoder().encode


class ProblemDocument(msgspec.Struct):
    """The body of an error response, as RFC 9457 defines it."""

    type: str
    title: str
    status: int
    detail: str
    message: str  # `detail` as a form would say it to a person
    field: str | None  # the path of the value at fault, such as `namespaces[0]`


class AsOfQuery(msgspec.Struct, frozen=True):
    """The query of a route whose only option is the time to answer for."""

    as_of: datetime | None = None


@dataclass(slots=True)
class RequestContext:
    """The first argument of every handler: the server's services, the authenticated caller and the request's body."""

    services: Services
    actor: Actor
    body: RequestBody
    as_of: datetime | None = None  # the `as_of` of the request's query or body, if it has one

    @asynccontextmanager
    async def snapshot(self, *, whole_graph: bool = False) -> AsyncIterator[DbConnection]:
        """Hand out a snapshot that answers for the time which the request asks about."""
        async with self.services.whole_graph_snapshot() if whole_graph else self.services.database.snapshot() as db:
            yield db.at(self.as_of) if self.as_of else db


@dataclass
class Endpoint:
    """One route, as an ASGI application that checks access, parses the request and calls the handler.

    The handler takes a `RequestContext`, then the path's parameters by name. If it has a parameter named `query` or
    `body`, the query string or the JSON body is decoded as that parameter's type. The handler returns a value to encode
    as JSON, None, or a `Response`. A `RequestError` that it raises becomes a problem response.
    """

    method: str
    path: str
    roles: Collection[Role]
    status: int
    handler: Callable[..., Awaitable[Any]]
    raw_body_type: Any = None  # for OpenAPI, when the handler reads and decodes the body itself
    media_types: tuple[str, ...] = ()  # the media types other than JSON that the handler may return in a Response
    # True for a route that imitates another server, whose clients may send parameters that mean nothing here.
    ignores_unknown_parameters: bool = False
    # True if the handler checks a write against the caller's scope. Any other write refuses every key that has one.
    checks_scope: bool = False
    # Called with the request's headers when it is refused for its key or role.
    on_refused: Callable[[Services, dict[bytes, bytes]], Awaitable[None]] | None = None
    hints: dict[str, Any] = field(init=False)

    def __post_init__(self) -> None:
        self.hints = get_type_hints(self.handler, include_extras=True)

    @property
    def description(self) -> str:
        return inspect.getdoc(self.handler) or ""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        incomplete_reason.set(None)
        headers = []
        with RequestTimer(scope["state"]["services"].metrics, self.method, self.path) as timer:
            try:
                request_headers = dict(scope["headers"])
                if (actor := scope["state"].get(PASSED_ACTOR_KEY)) is None:
                    actor = await self._authorise(scope, request_headers)
                    headers = response_headers(actor)
                masking_due.set("manager" in self.roles and await scope["state"]["services"].masking.refresh())
                result = with_incomplete_reason(await self._handle(scope, receive, request_headers, actor))
                result = result if isinstance(result, Response) else await masked_if_due(result)
            except RequestError as error:
                result = problem_response(error.status, error)
            except QueryCancelled as error:
                result = problem_response(503, f"the database stopped a query of this request: {error}")
            except DatabaseUnavailable as error:
                result = problem_response(503, f"the database is unavailable: {error}")
            except Exception:
                log.exception("%s %s failed", self.method, self.path)
                result = problem_response(
                    500, "Headwater failed, through no fault of the request; the server's log has the cause"
                )
            timer.status = result.status_code if isinstance(result, Response) else self.status
        if reason := incomplete_reason.get():
            headers.append((_INCOMPLETE_HEADER, " ".join(reason.split()).encode("ascii", "replace")))
        if isinstance(result, Response):
            result.raw_headers += headers
            await result(scope, receive, send)
            return
        body = b"" if result is None else _encode_json(result)
        if body:
            headers += [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body)), _NO_SNIFFING]
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _authorise(self, scope: Scope, headers: dict[bytes, bytes]) -> Actor:
        services: Services = scope["state"]["services"]
        try:
            actor = await authorise(services, scope, headers, self.roles)
        except (Unauthorised, Forbidden):
            if self.on_refused:
                await self.on_refused(services, headers)
            raise
        if actor.scope and not (self.checks_scope or self.method == "GET" or "viewer" in self.roles):
            raise Forbidden(
                f"the key {actor.name!r} has a scope, and this affects the whole server; use a key with none"
            )
        return actor

    async def _handle(self, scope: Scope, receive: Receive, headers: dict[bytes, bytes], actor: Actor) -> Any:
        services: Services = scope["state"]["services"]
        body = RequestBody(
            receive, headers, services.limits.request_bytes, services.body_memory, BODY_COMPLETE_KEY in scope["state"]
        )
        context = RequestContext(services, actor, body)
        arguments: dict[str, Any] = {name: replace_nul(value) for name, value in scope.get("path_params", {}).items()}
        if "query" in self.hints:
            arguments["query"] = decode_query(
                scope["query_string"], self.hints["query"], ignore_unknown=self.ignores_unknown_parameters
            )
        elif not self.ignores_unknown_parameters:
            decode_query(scope["query_string"], NoQuery)
        if self.roles == EDITORS:  # an edit answers from its own transaction, and not from a snapshot
            async with services.database.connect() as db:
                await check_completeness(db)
        only_reads = self.method == "GET" or (self.roles == READERS and "body" in self.hints)
        must_stay_short.set(only_reads and PASSED_ACTOR_KEY not in scope["state"])
        content = b""
        try:
            if "body" in self.hints:
                arguments["body"] = decode_body(content := await body.read(), self.hints["body"], services.limits)
            as_of = getattr(arguments.get("body", arguments.get("query")), "as_of", None)
            context.as_of = as_of and to_utc(as_of, "as_of")
            return await self.handler(context, **arguments)
        except LongRead:
            incomplete_reason.set(None)  # The answer comes from another snapshot, with its own reason.
            parameters = scope.get("path_params", {})
            request = PassedRequest(self.method, self.path, parameters, scope["query_string"], content, actor)
            return await services.long_reads.answer(request)
        finally:
            body.release()


_INCOMPLETE_HEADER = INCOMPLETE_HEADER.lower().encode()
_NO_SNIFFING = (b"x-content-type-options", b"nosniff")


class Routes(list[Endpoint]):
    """The endpoints of one module, in the order in which they were added."""

    def add(
        self, method: str, path: str, roles: Collection[Role], status: int = 200, **options: Any
    ) -> Callable[[Handler], Handler]:
        """Return a decorator that registers a handler. `options` sets the optional fields of its `Endpoint`."""

        def register(handler: Handler) -> Handler:
            self.append(Endpoint(method, path, roles, status, handler, **options))
            return handler

        return register


def problem_response(status: int, reason: str | RequestError, headers: dict[str, str] | None = None) -> Response:
    """Build an error response, with any credentials removed from its texts."""
    error = reason if isinstance(reason, RequestError) else RequestError(reason)
    status_headers = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}.get(
        status, {}
    )
    detail, message, field = (
        scrub_name(text).encode(errors="replace").decode() for text in (str(error), error.message, error.field or "")
    )
    document = ProblemDocument("about:blank", HTTPStatus(status).phrase, status, detail, message, field or None)
    return Response(_encode_json(document), status, status_headers | (headers or {}), "application/problem+json")
