from pathlib import Path

import click

from acerto.cli.outputs import store_option


@click.command("serve")
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(path_type=Path))
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs a token.")
@click.option("--port", default=8765, show_default=True, type=click.IntRange(0, 65535), help="0 takes a free one.")
@click.option("--token", envvar="ACERTO_TOKEN", help="What the pages and the API ask for. [default: ACERTO_TOKEN]")
@click.option("--allow-host", "hosts", multiple=True, metavar="NAME", help="A name that it is reached by. Repeatable.")
@store_option
def command(folder: Path, host: str, port: int, token: str | None, hosts: tuple[str, ...], store: str | None) -> int:
    """Open the suites under a folder in the browser, and take production traces.

    \b
    Examples:
      acerto serve
      acerto serve agents/ --port 9000
      ACERTO_TOKEN=… acerto serve --host 0.0.0.0 --allow-host tests.example.com
    """
    import asyncio

    from acerto.cli.process import on_interrupt, own_stdout
    from acerto.web.server import listening

    out = own_stdout()

    async def serve() -> None:
        loop, stopping = asyncio.get_running_loop(), asyncio.Event()

        def stop() -> None:
            loop.call_soon_threadsafe(stopping.set)

        with on_interrupt(stop):
            async with listening(folder, host, port, token, hosts, store) as url:
                print(f"The workbench for {folder.resolve()} is at {url}\nCtrl-C stops it.", file=out)
                await stopping.wait()

    asyncio.run(serve())
    return 0
