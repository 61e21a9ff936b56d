"""Mutation testing: break a package in one small way at a time, and see whether its tests notice.

    python benchmarks/mutate.py verdict tests/verdict/test_decide.py tests/verdict/test_figures.py ...

It works on a copy of src/ and tests/, so the tree is never changed. Name the quickest tests first. It prints each
mutant that survives. It needs `fork`, which spares every mutant the start of Python and of the libraries.
"""

import argparse
import ast
import copy
import os
import shutil
import signal
import sys
import tempfile
from importlib import import_module
from pathlib import Path

REPO = Path(__file__).parents[1]
SWAPS = {
    ast.Lt: [ast.LtE, ast.GtE],
    ast.LtE: [ast.Lt, ast.Gt],
    ast.Gt: [ast.GtE, ast.LtE],
    ast.GtE: [ast.Gt, ast.Lt],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div],
    ast.Div: [ast.Mult],
    ast.FloorDiv: [ast.Mult],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
}
CALLS = {"min": "max", "max": "min", "any": "all", "all": "any"}


def variants(node):
    """What could stand in a node's place."""

    def changed(**fields):
        other = copy.copy(node)
        vars(other).update(fields)
        return other

    match node:
        case ast.Compare(ops=[op, *rest]):
            yield from (changed(ops=[swap(), *rest]) for swap in SWAPS.get(type(op), ()))
        case ast.BinOp(op=op) | ast.AugAssign(op=op) | ast.BoolOp(op=op):
            yield from (changed(op=swap()) for swap in SWAPS.get(type(op), ()))
        case ast.UnaryOp(op=ast.Not() | ast.USub()):
            yield node.operand
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield ast.Constant(value + 1)
        case ast.Call(func=ast.Name(id=name)) if name in CALLS:
            yield changed(func=ast.Name(CALLS[name], ast.Load()))
        case ast.If() | ast.IfExp():
            yield changed(test=ast.Constant(False))
        case ast.Expr(value=ast.Call() | ast.YieldFrom()) | ast.Continue():
            yield ast.Pass()


def mutants(source):
    """Each mutant's line, what was changed, and its source."""
    tree = ast.parse(source)
    for parent in list(ast.walk(tree)):
        for field, value in ast.iter_fields(parent):
            for index, node in enumerate(value if isinstance(value, list) else [value]):
                for variant in variants(node):
                    standing = [*value[:index], variant, *value[index + 1 :]] if isinstance(value, list) else variant
                    setattr(parent, field, standing)
                    before, after = (ast.unparse(each).split("\n")[0][:80] for each in (node, variant))
                    yield node.lineno, f"{before}  ->  {after}", ast.unparse(tree)
                    setattr(parent, field, value)


def tests_pass(folder, tests, seconds):
    sys.stdout.flush()
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        import resource

        import pytest

        # Limits on work, and not on the clock: a busy machine must not kill a mutant.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
        os.chdir(folder)
        sys.path.insert(0, str(folder / "src"))
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        plugins = ["-p", "pytest_asyncio.plugin", "-p", "no:cacheprovider"]
        os._exit(int(pytest.main(["-x", "-q", "--assert=plain", "--tb=no", *plugins, *tests])))
    finally:
        os._exit(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target", help="a package or a file under src/acerto")
    parser.add_argument("tests", nargs="+")
    parser.add_argument("--seconds", type=float, default=20, help="CPU time after which a mutant counts as hung")
    parser.add_argument("--only", type=Path, help="an earlier output: try only the mutants that survived in it")
    given = parser.parse_args()
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for library in ("pytest", "pytest_asyncio.plugin", "hypothesis", "msgspec", "pydantic.main", "yaml", "http.server"):
        import_module(library)
    earlier, tried, survived = given.only and given.only.read_text(), 0, 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("src", "tests", "benchmarks"):
            shutil.copytree(REPO / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(REPO / "pyproject.toml", folder)
        if not tests_pass(folder, given.tests, 10 * given.seconds):
            sys.exit("The tests fail with no mutant.")
        target = folder / "src/acerto" / given.target
        for file in sorted(target.rglob("*.py")) if target.is_dir() else [target]:
            source = file.read_text()
            for line, change, mutant in [*mutants(source), (0, "", source)]:
                if line and earlier and f"{file.name}:{line}: {change}\n" not in earlier:
                    continue
                file.write_text(mutant)
                # Python would take a mutant of the same size and second for the one that it has compiled.
                shutil.rmtree(file.parent / "__pycache__", ignore_errors=True)
                tried += bool(line)
                if line and tests_pass(folder, given.tests, given.seconds):
                    survived += 1
                    print(f"{file.name}:{line}: {change}")
    print(f"{tried - survived} of {tried} mutants killed")


if __name__ == "__main__":
    main()
