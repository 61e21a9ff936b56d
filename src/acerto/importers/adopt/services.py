"""The services and hosts of an adopted agent, from `--host` and `--mcp`."""

from acerto.model.errors import UsageError
from acerto.model.values import Record


def services_for(
    hosts: tuple[str, ...], mcp: tuple[list[str], ...], reads: tuple[str, ...]
) -> tuple[dict[str, Record], dict[str, str]]:
    """The world's `services` and `hosts`. A host is `NAME`, or `NAME=URL` where its reads should go elsewhere."""
    if reads and not (hosts or mcp):
        raise UsageError("`--reads` goes with `--host` or `--mcp`. For one of the agent's own tools, use `--real`.")
    services: dict[str, Record] = {}
    redirected: dict[str, str] = {}

    def add(stem: str, settings: Record) -> str:
        name = stem if stem not in services else f"{stem}{len(services) + 1}"
        # An HTTP call's name has a space in it, as in `POST /search`, and an MCP tool's has none.
        own = [each for each in reads if not (hosts and mcp) or (" " in each) == ("http" in settings)]
        services[name] = settings | ({"reads": own} if own else {})
        return name

    for given in hosts:
        host, _, url = given.partition("=")
        redirected[host] = add("api", {"http": url or f"https://{host}"})
    for command in mcp:
        add("mcp", {"mcp": command})
    return services, redirected
