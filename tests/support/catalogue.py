"""Every message in the source and the templates. Run it with paths to list those that lack Spanish."""

import ast
import json
import re
import sys
from pathlib import Path

import jinja2

from acerto.report.language import catalogue

SOURCE = Path(__file__).parents[2] / "src" / "acerto"
# The arguments that are templates, by function.
_TEMPLATES = {"say": slice(0, 1), "_": slice(0, 1), "plural": slice(1, 3)}


def _in_python(text):
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Call) and (part := _TEMPLATES.get(getattr(node.func, "id", None))):
            yield from (argument.value for argument in node.args[part] if isinstance(argument, ast.Constant))


def _in_template(text):
    for node in jinja2.Environment().parse(text).find_all(jinja2.nodes.Call):
        if part := _TEMPLATES.get(getattr(node.node, "name", None)):
            yield from (argument.value for argument in node.args[part] if isinstance(argument, jinja2.nodes.Const))


def messages(*paths):
    found = {}
    for path in map(Path, paths or [SOURCE]):
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            # The command line and the importers speak English only.
            english_only = {"cli", "importers", "github", "pytest_plugin"} & set(file.parts[-3:])
            if (read := {".py": _in_python, ".html": _in_template}.get(file.suffix)) and not english_only:
                found |= {
                    code: file
                    for code in read(file.read_text(encoding="utf-8"))
                    if re.search(r"[a-zA-Z]{2}", re.sub(r"\{[^{}]*\}", "", code))
                }
    return found


if __name__ == "__main__":
    for code in messages(*sys.argv[1:]):
        if code not in catalogue("es"):
            print(json.dumps(code, ensure_ascii=False))
