"""`headwater check`: report what a pull request breaks downstream."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

import click
from click.core import ParameterSource
from msgspec.structs import asdict

from headwater.check.acceptance import accept, accepted_in, description_in
from headwater.check.comments import GitHost, find_comment_thread, read_description, upsert_comment
from headwater.check.report import render_report
from headwater.check.run import CheckRequest, run_check
from headwater.check.verdict import NOT_POSTED, Gate
from headwater.cli.options import json_option, with_client
from headwater.cli.output import print_json
from headwater.client import Client
from headwater.collect.errors import CollectError
from headwater.model.tags import tag_matches
from headwater.render.text import printable


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path))
@click.option(
    "--base",
    type=click.Path(readable=False, path_type=Path),
    help="What to compare with: the base branch's dbt manifest, or for SQL files a checkout of the base branch. The "
    "default is the production manifest or the view definitions that the server holds. Migrations that the base "
    "branch has are skipped.",
)
@click.option(
    "--base-project",
    type=click.Path(file_okay=False, path_type=Path),
    help="The dbt project's folder in a checkout of the base branch. Its variables are compared with the pull "
    "request's. You need it only if production's manifest was not loaded from its own target folder.",
)
@click.option(
    "--datastore",
    metavar="NAME",
    help="The datastore that holds the tables, views or models. You need it only when several datastores could.",
)
@click.option(
    "--fail-on",
    "gates",
    type=click.Choice(["breaking", "tier1", "tagged"]),
    multiple=True,
    help="With `breaking`, exit with 1 if anything breaks or may break. With `tier1`, exit with 1 if a tier 1 asset "
    "breaks, may break or changes. With `tagged`, exit with 1 if a tagged value reaches a table that has none with "
    "that tag today. You can repeat it.",
)
@click.option(
    "--tag",
    "tags",
    metavar="TAG",
    multiple=True,
    help="Report only the values with this tag, such as `pii`. The default is every tag. You can repeat it.",
)
@click.option(
    "--accept",
    "accepted",
    metavar="NAME",
    multiple=True,
    help="Accept a break of this asset or a tagged value in it, which is then listed but fails no check. A line "
    "`Headwater-Accept: NAME` in the pull request's description does the same. You can repeat it.",
)
@click.option(
    "--schema",
    metavar="NAME",
    help="The schema of the tables that SQL files name without one. You need it only when several schemas have a table "
    "of that name.",
)
@click.option(
    "--placeholder",
    "placeholders",
    metavar="NAME=VALUE",
    multiple=True,
    help="The value of `${NAME}` in SQL files. Flyway's `FLYWAY_PLACEHOLDERS_NAME` variables are read too. You can "
    "repeat it.",
)
@click.option(
    "--comment",
    "comment_host",
    type=click.Choice(["github", "gitlab"]),
    help="Post the report as a comment on the pull request, or update the earlier comment. This needs a token in "
    "`GITHUB_TOKEN` or `GITLAB_TOKEN`.",
)
@click.option(
    "--pull-request",
    type=click.IntRange(1),
    metavar="NUMBER",
    help="The pull request to comment on. The default comes from the CI system's environment variables.",
)
@click.option(
    "--trust-unmodified",
    is_flag=True,
    help="Treat an uncompiled dbt model as unchanged if its file is unchanged. Use this with `state:modified+`.",
)
@click.option(
    "--no-server",
    is_flag=True,
    help="Compare the manifest with --base and contact no server. The report then covers only the dbt project's "
    "models and exposures.",
)
@click.option(
    "--wait",
    type=click.FloatRange(0, 120),
    default=CheckRequest.wait_seconds,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for the server to apply the input that it stored before the check began.",
)
@json_option
@with_client
def check(
    client: Client,
    files: tuple[Path, ...],
    base: Path | None,
    base_project: Path | None,
    datastore: str | None,
    gates: tuple[Gate, ...],
    tags: tuple[str, ...],
    accepted: tuple[str, ...],
    schema: str | None,
    placeholders: tuple[str, ...],
    comment_host: GitHost | None,
    pull_request: int | None,
    trust_unmodified: bool,
    no_server: bool,
    wait: float,
    as_json: bool,
) -> None:
    """Report what a pull request breaks or changes downstream, in Markdown.

    FILES is the pull request's compiled dbt manifest (or the `target` folder that holds it), or its `.sql` files of
    migrations, views and jobs (or folders that hold them). A `.sql` path that does not exist counts as a deleted file.
    On a server with keys, a `viewer` key is enough.

    The exit code is 1 if a --fail-on condition is met. Otherwise it is 3 if something could not be checked, 4 if the
    comment could not be posted, and 0 if all went well. It is always 3 while the server's graph is incomplete.
    """
    if no_server and not base:
        raise click.UsageError("--no-server needs --base, since there is nothing else to compare with")
    # The server is optional only if the user named none. An empty HEADWATER_URL still counts as naming one, because it
    # usually means that a CI secret is missing.
    is_default_url = click.get_current_context().get_parameter_source("url") is ParameterSource.DEFAULT
    is_server_optional = is_default_url and "HEADWATER_URL" not in os.environ
    request = CheckRequest(
        files,
        base,
        datastore,
        trust_unmodified,
        is_server_optional,
        wait,
        schema,
        _placeholder_values(placeholders),
        base_project,
    )
    verdict = run_check(request, None if no_server else client)
    verdict.tagged = [value for value in verdict.tagged if not tags or any(tag_matches(t, value.tag) for t in tags)]
    if verdict.findings or verdict.tagged:
        accept(verdict, [*accepted, *accepted_in(_description(comment_host, pull_request))])
    exit_code = verdict.exit_code(gates)
    if comment_host:
        try:
            thread = find_comment_thread(comment_host, pull_request, os.environ)
            outcome = upsert_comment(
                thread, verdict.subject, partial(render_report, verdict), update_only=verdict.has_nothing_to_report
            )
            click.echo(f"Comment: {outcome}.", err=True)
        except CollectError as error:
            click.echo(f"The comment could not be posted: {printable(error)}", err=True)
            exit_code = exit_code or NOT_POSTED
    if as_json:
        print_json({"exit_code": exit_code, **asdict(verdict)})
    else:
        click.echo(render_report(verdict), nl=False)
    raise click.exceptions.Exit(exit_code)


def _placeholder_values(assignments: tuple[str, ...]) -> dict[str, str]:
    prefix = "FLYWAY_PLACEHOLDERS_"
    values = {name.removeprefix(prefix).lower(): value for name, value in os.environ.items() if name.startswith(prefix)}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not (name and equals):
            raise click.BadParameter(f"{assignment!r} is not of the form NAME=VALUE", param_hint="--placeholder")
        values[name.lower()] = value
    return values


def _description(host: GitHost | None, pull_request: int | None) -> str:
    """Return the pull request's description. The host's copy is best, as a job that is run again gets the old one."""
    with suppress(CollectError):  # Posting the comment will meet the same error, and report it.
        if host:
            return read_description(find_comment_thread(host, pull_request, os.environ))
    return description_in(os.environ)
