import click

from acerto.cli.outputs import suite_argument


@click.command("world")
@suite_argument
@click.option("--case", metavar="ID", help="Start from this case's state, samples and faults.")
@click.option("--host", metavar="HOST", help="Where to listen. [default: `world.listen`, or 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="The port. [default: `world.listen`, or any free one]")
def command(suite: str, case: str | None, host: str | None, port: int | None) -> int:
    """Serve a suite's world alone, and print its ledger live.

    Ctrl-C ends it, and prints what changed.

    \b
    Examples:
      acerto world suite.yaml --port 8800
      acerto world suite.yaml --case lost-response
    """
    import asyncio

    from acerto.cli.outputs import Outputs
    from acerto.cli.process import on_interrupt
    from acerto.report.live_ledger import LiveLedger
    from acerto.runner.open_suite import open_suite
    from acerto.world.standalone import serve_alone

    screen, opened = Outputs({}).screen, open_suite(suite)

    async def serve() -> None:
        stopped, loop = asyncio.Event(), asyncio.get_running_loop()

        def stop() -> None:
            loop.call_soon_threadsafe(stopped.set)

        with on_interrupt(stop):
            async with serve_alone(opened, case, host, port) as (world, url):
                ledger = LiveLedger(screen, world, opened.secrets)
                ledger.begin(opened.name, url)
                await stopped.wait()
            ledger.end()

    asyncio.run(serve())
    return 0
