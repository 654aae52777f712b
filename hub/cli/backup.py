"""``tau backup``, ``tau restore`` and ``tau repair``."""

import math
from datetime import UTC, datetime
from pathlib import Path

import click

from tau_core.home import Home
from tau_core.secrets import REDACTED


@click.command()
@click.argument("target", metavar="[FILE|FOLDER]", default=".", type=click.Path(path_type=Path))
@click.option("--with-secrets", is_flag=True, help="Include .env, tokens and secret settings.")
def backup(target: Path, with_secrets: bool) -> None:
    """Write an archive of the home. The hub may keep running."""
    from hub.backup.writing import back_up

    if target.is_dir():
        target /= f"tau-backup-{datetime.now(UTC).astimezone():%Y%m%d-%H%M%S}.tar.gz"
    remarks = back_up(Home.locate(), target.absolute(), with_secrets)
    click.echo(f"Wrote {target.absolute()} ({math.ceil(target.stat().st_size / 2**10):,} KiB).")
    _list("Left out", remarks.gaps)
    _list("Warning", remarks.warnings)
    if with_secrets:
        click.echo("It holds your keys and is not encrypted.")


@click.command()
@click.argument("archive", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Move aside what the home already holds.")
@click.option(
    "--resume",
    is_flag=True,
    help="Carry on with unfinished work. Only if no hub has run since the backup.",
)
def restore(archive: Path, replace: bool, resume: bool) -> None:
    """Put an archive from `tau backup` into the home. The hub must be stopped."""
    from hub.backup import restoring

    home = Home.locate()
    restored = restoring.restore(home, archive, replace, resume)
    made = datetime.fromtimestamp(restored.made_at, UTC).astimezone()
    click.echo(f"Restored {home.root} as it was on {made:%Y-%m-%d at %H:%M}.")
    for line in restored.settled:
        click.echo(line)
    if restored.replaced_in:
        click.echo(f"What it held before is in {restored.replaced_in}.")
    for name in restored.redacted:
        click.echo(f"{name} has {REDACTED} where its secrets were. Fill them in.")
    if not home.env_file.exists():
        click.echo(f"Put your keys in {home.env_file}.")
    click.echo("Start the hub with `tau hub start`.")


@click.command()
def repair() -> None:
    """Keep all that can be read of damaged data. The hub must be stopped."""
    from hub.backup import repairing

    click.echo("\n".join(repairing.repair(Home.locate())) or "Nothing is damaged.")


def _list(label: str, remarks: list[str]) -> None:
    for remark in remarks:
        click.echo(f"{label}: {''.join(filter(str.isprintable, remark))}")
