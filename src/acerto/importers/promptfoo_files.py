"""The files, references and templates inside a promptfoo configuration. None of its code is ever run."""

import glob
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from acerto.importers.draft import NotCarried
from acerto.model.ceilings import FILE_BYTES
from acerto.model.errors import SuiteError
from acerto.model.message import clip
from acerto.model.values import Json, Record, as_text
from acerto.suite.document import read_document
from acerto.suite.template import UnknownField, lookup
from acerto.suite.text import read_text

DATA = (".yaml", ".yml", ".json", ".jsonl")
_CODE = re.compile(r"\.(?:[cm]?[jt]s|py|rb|go|sh)(?::[\w.]+)?$")
TAG = re.compile(r"\{\{([^{}]*)\}\}")
_PLAIN = re.compile(r"\s*([^\W\d]\w*(?:\.\w+)*)\s*((?:\|\s*\w+\s*)*)")
_FILTERS = {
    "dump": lambda value: json.dumps(value, ensure_ascii=False, separators=(",", ":")),
    "trim": lambda value: as_text(value).strip(),
    "lower": lambda value: as_text(value).lower(),
    "upper": lambda value: as_text(value).upper(),
    "safe": lambda value: value,
}


def is_file(value: Json) -> bool:
    return isinstance(value, str) and value.startswith("file://")


@dataclass
class Files:
    config: Record
    folder: Path

    def paths(self, reference: str) -> list[Path]:
        name = reference.removeprefix("file://")
        if "://" in name:
            raise NotCarried(f"{name.partition('://')[0]}://… is not fetched. Save it as a file, and name that.")
        if _CODE.search(name):
            raise NotCarried(f"{name} is code, which an import does not run.")
        found = [] if "\0" in name else sorted(glob.glob(name, root_dir=self.folder, recursive=True))  # noqa: PTH207
        if not (files := [path for match in found if (path := self.folder / match).is_file()]):
            raise NotCarried(f"{name} was not found.")
        return files

    def read(self, path: Path, as_data: bool = True) -> Json:
        try:
            if as_data and path.suffix.lower() in DATA:
                return read_document(path, path.name).data
            return read_text(path, path.name).replace("\r\n", "\n").strip()
        except SuiteError as error:
            raise NotCarried(error.message) from None

    def followed(self, value: Json) -> Json:
        """What a `file://` or a `$ref` stands for; any other value as it is."""
        for _ in range(10):
            if is_file(value):
                first, *others = self.paths(value)
                return [self.read(path) for path in (first, *others)] if others else self.read(first)
            if not (isinstance(value, dict) and "$ref" in value and len(value) == 1):
                return value
            file, _, pointer = str(value["$ref"]).partition("#")
            try:
                root = self.read(self.paths(file)[0]) if file else self.config
                value = lookup(f"root{pointer}".replace("/", "."), {"root": root})
            except UnknownField:
                raise NotCarried(f"`$ref: {value['$ref']}` leads nowhere.") from None
        raise NotCarried("a `$ref` leads in a circle.")


def plain_tag(inside: str) -> tuple[str, list[str]]:
    """A variable's name and its filters."""
    plain = _PLAIN.fullmatch(inside)
    filters = re.findall(r"\w+", plain[2]) if plain else []
    if not plain or any(name not in _FILTERS for name in filters):
        raise NotCarried(f"the template `{{{{{clip(inside, 60)}}}}}` is more than a variable.")
    return plain[1], filters


def refuse_logic(template: str) -> None:
    if "{%" in template or "{#" in template:
        raise NotCarried("a template has `{% … %}` or `{# … #}`. Write out its text.")


def rendered(template: Json, vars: Mapping[str, Json]) -> Json:
    """Nunjucks, as far as variables and the simplest filters."""
    if isinstance(template, dict):
        return {key: rendered(item, vars) for key, item in template.items()}
    if isinstance(template, list):
        return [rendered(item, vars) for item in template]
    if not isinstance(template, str):
        return template
    refuse_logic(template)
    size = 0

    def fill(tag: re.Match[str]) -> str:
        nonlocal size
        name, filters = plain_tag(tag[1])
        if name.startswith("env.") and "env" not in vars:
            raise NotCarried(f"`{{{{{name}}}}}`: a case never reads the environment. Write out its value.")
        try:
            value = lookup(name, vars)
        except UnknownField:
            raise NotCarried(f"`{{{{{name}}}}}` has no value.") from None
        for step in filters[:10]:
            value = _FILTERS[step](value)  # type: ignore[no-untyped-call]
        text = "" if value is None else as_text(value)
        if (size := size + len(text)) > FILE_BYTES:
            raise NotCarried("a template is too large once it is filled in.")
        return text

    return TAG.sub(fill, template)


def json_path_of(code: Json, *roots: str) -> str:
    """`json.a[0].b` as `$.a[0].b`."""
    text = str(code).strip().removeprefix("return ").rstrip(";").replace("?.[", "[").replace("?.", ".")
    for root in roots:
        steps = text.removeprefix(root)
        if steps != text and re.fullmatch(
            r"""(?:\.(?!length\b)[A-Za-z_]\w*|\[\d+\]|\['[\w -]+'\]|\["[\w -]+"\])*""", steps
        ):
            return f"${steps}"
    raise NotCarried(f"the transform `{clip(str(code), 80)}` is code. Write it as a JSONPath.")
