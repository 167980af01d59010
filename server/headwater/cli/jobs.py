"""`headwater jobs`: list jobs, or show one job or the jobs around it."""

import re

import click

from headwater.cli.options import as_of_option, limit_option
from headwater.cli.query_runner import QueryRunner, with_query_runner
from headwater.model.jobs import JobGraph, JobInFull, JobPage
from headwater.render.text import printable

_MAX_CHOICES = 10
namespace_option = click.option("--namespace", metavar="NAMESPACE", help="Consider only the jobs in this namespace.")
jobs_option = click.option("--jobs", is_flag=True, default=None, help="Name the jobs on each step.")


@click.command()
@click.argument("name", required=False)
@click.option("--search", metavar="WORDS", help="List the jobs whose names have all these words.")
@click.option("--upstream", is_flag=True, help="Show the jobs that NAME depends on.")
@click.option("--downstream", is_flag=True, help="Show the jobs that depend on NAME.")
@click.option("--depth", type=click.IntRange(1), default=1, metavar="N", help="Follow this many dependencies in a row.")
@namespace_option
@as_of_option
@limit_option(500, "jobs", 10_000)
@with_query_runner(JobGraph)
def jobs(
    runner: QueryRunner,
    name: str | None,
    search: str | None,
    upstream: bool,
    downstream: bool,
    depth: int,
    namespace: str | None,
    as_of: str | None,
    limit: int,
) -> None:
    """List jobs, or show one job, or the jobs that it depends on or that depend on it.

    NAME is a job's id, its name, or enough of the end of its name to identify it, such as `load_orders`.
    """
    if name and search:
        raise click.UsageError("give either a job's NAME or --search")
    if not name and (upstream or downstream):
        raise click.UsageError("--upstream and --downstream need a job's NAME")
    if not name:
        runner.show(runner.get_pages(JobPage, "/jobs", limit, q=search, namespace=namespace, as_of=as_of))
    elif upstream or downstream:
        direction = "both" if upstream and downstream else "upstream" if upstream else "downstream"
        path = f"/jobs/{resolve_job_id(runner, name, namespace)}/graph"
        runner.show(runner.get(JobGraph, path, direction=direction, depth=depth, as_of=as_of, limit=limit))
    else:
        runner.show(runner.get(JobInFull, f"/jobs/{resolve_job_id(runner, name, namespace)}", as_of=as_of))


def resolve_job_id(runner: QueryRunner, name: str, namespace: str | None) -> str:
    """Return the id of the job that a user means. A whole name wins over the end of one, and that over any part."""
    page = runner.get_pages(JobPage, "/jobs", None, q=name, namespace=namespace)
    found = [(job.id, job.namespace, job.name) for job in page.items]
    found += [(job.id, job.namespace, job.name) for job in page.declared]
    if not found and re.fullmatch("[0-9a-f]{32}", name):
        return name
    exact = [job for job in found if job[2] == name] or [job for job in found if job[2].lower() == name.lower()]
    matches = exact or [job for job in found if job[2].lower().endswith(f".{name.lower()}")] or found
    if len(matches) == 1:
        return matches[0][0]
    if not matches:
        raise click.ClickException(printable(f"no job is named {name!r}; `headwater jobs` lists them"))
    choices = "".join(
        f"\n  {job_id}  {printable(job)}  in {printable(space)}" for job_id, space, job in matches[:_MAX_CHOICES]
    )
    more = f"\n  and {len(matches) - _MAX_CHOICES:,} more" if len(matches) > _MAX_CHOICES else ""
    raise click.ClickException(
        f"several jobs match {printable(repr(name))}; give one of these ids or names:{choices}{more}"
    )
