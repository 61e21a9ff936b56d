"""Rules that keep a browser from sending the server's secrets to an address of its choosing."""

import os
import re
from pathlib import Path

from acerto.model.message import say
from acerto.model.secrets import MASK, Secrets
from acerto.model.values import Json, as_text
from acerto.suite.editing.cases import Edit
from acerto.web.errors import Forbidden, Unprocessable
from acerto.web.workspace.folder import Folder

# With any key written, the provider's usual variable is not read.
NO_KEY = "none"


def typed(value: Json, saved: Json, secrets: Secrets) -> Json:
    """What to write for a field that showed `saved`, with its secrets masked, and came back as `value`."""
    if value is None or as_text(value) == as_text(secrets.mask_json(saved)):
        return saved
    if "${" in as_text(value):
        raise Forbidden(say("A variable of the server, as in ${{NAME}}, can only be named in the suite's file."))
    if MASK in as_text(value) and secrets.mask_json(saved) != saved:
        raise Unprocessable(say("Part of this value is hidden as ***. To change it, type all of it again."))
    return value


def holds_secret(settings: Json, secrets: Secrets) -> bool:
    return "${" in as_text(settings) or bool(secrets.mask_json(settings) != settings)


def refuse_to_carry(settings: Json, secrets: Secrets) -> None:
    """Raise if `settings`, which are about to go to a new address, hold a secret."""
    if holds_secret(settings, secrets):
        raise Forbidden(
            say("This agent sends a secret to its address, so the address can only be changed in the suite's file.")
        )


def refuse_to_carry_headers() -> None:
    """Raise if a variable is set whose headers a provider's library would send to any address."""
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        if os.environ.get(name):
            raise Forbidden(
                say("This server sets {name}, so a model server can only be named in the suite's file.", name=name)
            )


class NewKeys:
    """Keys typed in the browser go to the `.env` beside the suite, each under a name that nothing else uses."""

    def __init__(self) -> None:
        self._keys: dict[str, str] = {}

    def reference(self, key: str, spaces: bool = False) -> str:
        """`spaces` allows a value of several parts, such as a cookie header's."""
        key = key.strip()
        if key == NO_KEY:
            return key
        if not re.fullmatch(r"[\w.:+/=~@!*;,%|-]{1,4096}", key.replace(" ", "") if spaces else key, re.ASCII):
            raise Unprocessable(say("That doesn't look like an API key. Copy it again, with no spaces."))
        return self._kept(key)

    def address(self, url: str) -> str:
        """A reference to an address that is itself a secret, as a chat's webhook is."""
        if not re.fullmatch(r"https?://[\w.:+/=~@!*?&%,;-]{1,4096}", url, re.ASCII):
            raise Unprocessable(say("That doesn't look like an address. It starts with https://, and has no spaces."))
        return self._kept(url)

    def _kept(self, secret: str) -> str:
        return f"${{{self._keys.setdefault(secret, f'ACERTO_KEY_{os.urandom(4).hex().upper()}')}}}"

    def edits(self, folder: Folder, home: Path) -> list[Edit]:
        if not self._keys:
            return []
        dotenv, ignored = folder.confine(home / ".env"), folder.confine(home / ".gitignore")
        # Made private while it is empty: a save keeps a file's mode.
        dotenv.touch(0o600)
        edits = [_with_lines(dotenv, [f"{name}={key}" for key, name in self._keys.items()])]
        if not (ignored.is_file() and b".env" in ignored.read_bytes().split()):
            edits.insert(0, _with_lines(ignored, [".env"]))
        return edits


class UnsavedKeys(NewKeys):
    """For a request that is only tried: each key stands as it was typed."""

    def reference(self, key: str, spaces: bool = False) -> str:
        super().reference(key, spaces)
        return key.strip()

    @property
    def typed(self) -> list[str]:
        return list(self._keys)


def _with_lines(path: Path, lines: list[str]) -> Edit:
    before = path.read_bytes() if path.exists() else None
    start = before + b"\n" if before and not before.endswith(b"\n") else before or b""
    return Edit(path, before, start + "".join(f"{line}\n" for line in lines).encode())
