"""What a trial costs in acerto, in a bare aiohttp loop, and in other evaluation tools."""
