"""``stumpworks compile``."""

import click

from stumpworks_workbench.commands.console import running, stopping_at_once


@click.command()
@click.argument("plugins", nargs=-1)
def compile(plugins: tuple[str, ...]) -> None:
    """Compile and cache the kernels of the default recipe and of PLUGINS, by default all.

    Run it while you build a container image. `stumpworks compile workbench` is enough for tables.
    """
    with running(grows_trees=True) as console, stopping_at_once():
        from stumpworks_workbench.precompiling import list_jobs

        for name, job in list_jobs(plugins):
            console.progress(f"Compiling {name}")
            job()
        console.say("The kernels are compiled.")
