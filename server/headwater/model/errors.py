"""The reasons for refusing a request, each with its HTTP status. The message names the cause and where it is."""


class RequestError(Exception):
    """The request cannot be carried out. The API answers with `status` and the error's text.

    That text is for a programmer, and ends with `api_advice`, which may name routes and commands. `message` is for a
    person at a form: it has no such advice, and does not repeat the name of the `field` that it is shown beside.
    """

    status = 400

    def __init__(
        self, reason: str, *, field: str | None = None, message: str | None = None, api_advice: str | None = None
    ) -> None:
        super().__init__(f"{reason}; {api_advice}" if api_advice else reason)
        self.field = field  # the path of the value at fault, such as `namespaces[0]` or `upstream.name`
        self.message = message or reason.removeprefix(f"{field}: ")


class Unauthorised(RequestError):
    """The request has no valid API key."""

    status = 401


class Forbidden(RequestError):
    """The caller may not do this."""

    status = 403


class NotFound(RequestError):
    """What the request names does not exist."""

    status = 404


class TooSlow(RequestError):
    """The client took too long to send the request's body."""

    status = 408


class Conflict(RequestError):
    """The request conflicts with what is stored, or its name could mean several things."""

    status = 409


class TooLarge(RequestError):
    """The request is over a limit on its size."""

    status = 413


class Unsupported(RequestError):
    """The request's body has a type or an encoding that the server does not read."""

    status = 415


class Invalid(RequestError):
    """A value in the request is wrong."""

    status = 422


class Overloaded(RequestError):
    """The server is too busy, and the client should try again."""

    status = 503
