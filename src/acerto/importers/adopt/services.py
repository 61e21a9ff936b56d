"""The services and hosts of an adopted agent, from `--host` and `--mcp`."""

from acerto.model.values import Record


def services_for(hosts: tuple[str, ...], mcp: tuple[list[str], ...]) -> tuple[dict[str, Record], dict[str, str]]:
    """The world's `services` and `hosts`. A host is `NAME`, or `NAME=URL` where its reads should go elsewhere."""
    services: dict[str, Record] = {}
    redirected: dict[str, str] = {}

    def add(stem: str, settings: Record) -> str:
        name = stem if stem not in services else f"{stem}{len(services) + 1}"
        services[name] = settings
        return name

    for given in hosts:
        host, _, url = given.partition("=")
        redirected[host] = add("api", {"http": url or f"https://{host}"})
    for command in mcp:
        add("mcp", {"mcp": command})
    return services, redirected
