"""The flags of `headwater serve` that configure single sign-on."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from headwater.cli.server_options import server_option
from headwater.model.actors import Role
from headwater.model.server_urls import PublicUrl, is_encrypted_or_loopback
from headwater.model.settings import SignOnSettings

_PERSON_ROLES: tuple[Role, ...] = ("admin", "manager", "viewer")  # highest first


class _GroupName(click.types.StringParamType):
    envvar_list_splitter = ";"  # names of groups often contain spaces and commas


_OPTIONS = (
    server_option(
        "--oidc-issuer",
        metavar="URL",
        help="Turn on single sign-on with this OpenID Connect provider. It needs --public-url, --oidc-client-id and at "
        "least one group.",
    ),
    server_option("--oidc-client-id", metavar="ID", help="The id under which the provider knows Headwater."),
    server_option(
        "--oidc-client-secret-file",
        type=click.Path(dir_okay=False, path_type=Path),
        metavar="FILE",
        help="A file that holds the client secret. Leave it out if the provider treats Headwater as a public client.",
    ),
    *(
        server_option(
            f"--oidc-{role}-group",
            type=_GroupName(),
            multiple=True,
            metavar="GROUP",
            help=f"Give the `{role}` role to the people in this group. In the variable, separate groups with `;`.",
        )
        for role in _PERSON_ROLES
    ),
    server_option(
        "--oidc-groups-claim",
        default="groups",
        metavar="CLAIM",
        help="The claim that lists a person's groups. Dots lead into an object, as in `realm_access.roles`.",
    ),
    server_option(
        "--oidc-name-claim",
        default="email",
        metavar="CLAIM",
        help="The claim that names a person in the audit trail. It should be unique, and not theirs to choose.",
    ),
    server_option(
        "--oidc-scope",
        default="openid email profile",
        metavar="SCOPES",
        help="The scopes to ask the provider for, separated by spaces. Some providers also need `groups`.",
    ),
    server_option(
        "--oidc-session-hours",
        type=click.FloatRange(0, 24 * 30, min_open=True),
        default=8,
        metavar="HOURS",
        help="How long a person stays signed in. A change to their groups applies when they next sign in.",
    ),
)


def with_sign_on(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the --oidc-... flags to a command that has --public-url. It receives a `sign_on` argument in their place."""

    @functools.wraps(command)
    def run(**options: Any) -> Any:
        flags = {name.removeprefix("oidc_"): options.pop(name) for name in list(options) if name.startswith("oidc_")}
        source_of = click.get_current_context().get_parameter_source
        is_configured = any(source_of(f"oidc_{name}") is not ParameterSource.DEFAULT for name in flags)
        return command(sign_on=_read_settings(flags, options["public_url"]) if is_configured else None, **options)

    for option in reversed(_OPTIONS):
        run = option(run)
    return run


def _read_settings(flags: dict[str, Any], public_url: PublicUrl | None) -> SignOnSettings:
    group_roles = tuple(
        (group.strip(), role) for role in _PERSON_ROLES for group in flags[f"{role}_group"] if group.strip()
    )
    required = {
        "--public-url": public_url,
        "--oidc-issuer": flags["issuer"],
        "--oidc-client-id": flags["client_id"],
        "a group in --oidc-admin-group, --oidc-manager-group or --oidc-viewer-group": group_roles,
    }
    if missing := [flag for flag, value in required.items() if not value]:
        raise click.UsageError(f"single sign-on also needs {' and '.join(missing)}")
    for flag in ("--public-url", "--oidc-issuer"):
        if not is_encrypted_or_loopback(str(required[flag])):
            raise click.UsageError(f"single sign-on needs an https address in {flag}, unless it is on loopback")
    secret_file = flags["client_secret_file"]
    return SignOnSettings(
        issuer=flags["issuer"],
        client_id=flags["client_id"],
        client_secret=_read_secret(secret_file) if secret_file else None,
        group_roles=group_roles,
        groups_claim=flags["groups_claim"],
        name_claim=flags["name_claim"],
        scope=" ".join(dict.fromkeys(["openid", *flags["scope"].split()])),
        session_hours=flags["session_hours"],
    )


def _read_secret(file: Path) -> str:
    """Read the client secret. It comes only from a file, because `ps` can show both flags and variables."""
    try:
        secret = file.read_text("utf-8").strip()
    except (OSError, ValueError) as error:
        # The path is left out of the message, in case the secret itself was given in its place.
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise click.UsageError(f"cannot read the file in --oidc-client-secret-file: {reason}") from None
    if not secret:
        raise click.UsageError("the file in --oidc-client-secret-file is empty")
    return secret
