"""The init command, which writes a project file from a command line."""

from dataclasses import replace
from pathlib import Path

import click

from inspector.cli import options as shared
from inspector.cli.options import Options
from inspector.cli.resolve_options import given_settings, ignored_rules, target_of
from inspector.config.agreements import agree
from inspector.model.errors import InputError
from inspector.model.settings.target import PathTarget, ServerTarget, is_demo
from inspector.model.text import one_line
from inspector.sources.archives.formats import is_archive
from inspector.sources.targets import named_target
from inspector.store.files import write_text


@click.command(short_help="Write a project file from a command line that works.")
@click.argument("target", required=False)
@click.option("--name", metavar="NAME", help="The server's name. [local for a command, remote for a URL]")
@shared.takes(*shared.FOR_INIT)
def init(target: str | None, name: str | None, options: Options) -> None:
    """Write skills-inspector.toml from a working command line: replace verify with init.

    If the file exists, the server is added to it. Nothing is started.
    """
    from inspector.config.parse_file import read_text
    from inspector.config.project.file import FILE_NAME, RunSettings, parse_project
    from inspector.config.project.secrets import with_variables
    from inspector.config.project.write import new_project, with_server

    path = (options.project or Path(FILE_NAME)).resolve()
    wanted = _as_typed(target, options)
    settings = given_settings(options)
    variables: list[str] = []
    if path.exists() and (isinstance(wanted, PathTarget) or options.ignore):
        raise InputError(
            f"{path} already exists, and init can only add a server. Make other changes in the file."
        )
    if isinstance(wanted, PathTarget):
        word = str(wanted.path)
        text = new_project(path.parent, replace(settings, source=wanted.path), ignored_rules(options))
    else:
        word = (name or ("remote" if wanted.url and not wanted.start else "local")).strip()
        if wanted.runs_program:
            wanted = replace(wanted, cwd=wanted.cwd or Path.cwd())
        server, variables = with_variables(replace(wanted, name=word))
        if path.exists():
            text = read_text(path)
        else:
            text = new_project(path.parent, settings, ignored_rules(options))
            settings = RunSettings()  # already written at the top level of the file
        if not word or word in parse_project(text, path).servers or named_target(word):
            raise InputError(f"The name {word} is taken by a server or a path. Choose another with --name.")
        text = with_server(text, path.parent, server, settings)
    project = parse_project(text, path)  # write nothing that cannot be read back
    if isinstance(wanted, ServerTarget):
        project.check_server_name(word)
        if not wanted.is_from_project:  # the user typed this server, so it is trusted
            agree(project.servers[word].template)
    if path.exists() and b"\r\n" in path.read_bytes():
        text = text.replace("\n", "\r\n")
    write_text(path, text)

    click.echo(one_line(f"Wrote {path}"))
    if variables:
        click.echo(one_line(f"The file has no secrets. Set {', '.join(variables)} wherever you use it."))
    if options.output or options.format or options.save or options.trace or options.skill or options.watch:
        click.echo("--skill, --watch and the output options are not saved. Give them on each run.")
    if options.baseline and not options.baseline.exists():
        word += " --update-baseline"
    click.echo(one_line(f"Next: skills-inspector verify {word}"))


def _as_typed(word: str | None, options: Options) -> ServerTarget | PathTarget:
    target = target_of(word, replace(options, project=None, no_project=True))
    if isinstance(target, PathTarget) and (target.path.is_dir() or is_archive(target.path)):
        return target
    if not isinstance(target, ServerTarget) or is_demo(target):
        raise click.UsageError("The target must be a server of your own, or a folder or archive of skills.")
    if target.text_variables:
        raise InputError(
            f"A project file would expand ${{{target.text_variables[0]}}}, which this config's client sends"
            " as text. Give init the command or the URL itself."
        )
    return target
