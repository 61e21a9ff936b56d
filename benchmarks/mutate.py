"""Mutation testing: break a package in one small way at a time, and see whether its tests notice.

    python benchmarks/mutate.py verdict tests/verdict/test_decide.py tests/verdict/test_figures.py ...

It works on a copy of src/ and tests/, so the tree is never changed. Name the quickest tests first, and only those
that run acerto in their own process. It prints each mutant that survives. It needs `fork`, which spares every mutant
the start of Python and of the modules that it can't affect.
"""

import argparse
import ast
import copy
import gc
import os
import re
import shutil
import signal
import sys
import tempfile
from contextlib import suppress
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
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        plugins = ["-p", "pytest_asyncio.plugin", "-p", "no:cacheprovider"]
        code = pytest.main(["-x", "-q", "--assert=plain", "--tb=no", *plugins, *tests])
        (folder / "loaded").write_text("\n".join(name for name in list(sys.modules) if _is_library(name, folder)))
        os._exit(int(code))
    finally:
        os._exit(1)


def _is_library(name, folder):
    file = vars(sys.modules[name]).get("__file__") if hasattr(sys.modules[name], "__dict__") else None
    return bool(file) and (not Path(file).is_relative_to(folder) or Path(file).is_relative_to(folder / "src"))


def preload(folder, files):
    """Import, once for all mutants, what the tests loaded and no mutant can reach."""
    import grimp

    graph = grimp.build_graph("acerto", cache_dir=None)
    mutated = {".".join(file.relative_to(folder / "src").with_suffix("").parts) for file in files} & graph.modules
    reached = mutated.union(*map(graph.find_downstream_modules, mutated))
    for name in (folder / "loaded").read_text().split():
        if name not in reached and not name.endswith("__main__") and not name.startswith(("_pytest", "pytest")):
            with suppress(ImportError):
                import_module(name)
    if early := mutated & sys.modules.keys():
        sys.exit(f"These were imported before they could be mutated: {early}")
    gc.freeze()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target", help="packages or files under src/acerto, with commas between")
    parser.add_argument("tests", nargs="+")
    parser.add_argument("--seconds", type=float, default=20, help="CPU time after which a mutant counts as hung")
    parser.add_argument("--only", type=Path, help="an earlier output: try only the mutants that survived in it")
    given = parser.parse_args()
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    import_module("pytest")
    earlier, tried, survived = given.only and given.only.read_text(), 0, 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("src", "tests", "benchmarks"):
            shutil.copytree(REPO / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(REPO / "pyproject.toml", folder)
        sys.path.insert(0, str(folder / "src"))
        targets = [folder / "src/acerto" / target for target in given.target.split(",")]
        files = [file for target in targets for file in (sorted(target.rglob("*.py")) if target.is_dir() else [target])]
        if not tests_pass(folder, given.tests, 10 * given.seconds):
            sys.exit("The tests fail with no mutant.")
        preload(folder, files)
        # Otherwise a fault of the set-up would count as a kill of every mutant.
        if not tests_pass(folder, given.tests, given.seconds):
            sys.exit("The tests fail with no mutant, once modules are preloaded or --seconds is applied.")
        for file in files:
            source = file.read_text()
            for line, change, mutant in [*mutants(source), (0, "", source)]:
                if line and earlier and not re.search(rf"^{file.name}:\d+: {re.escape(change)}$", earlier, re.M):
                    continue
                file.write_text(mutant)
                # Python would take a mutant of the same size and second for the one that it has compiled.
                shutil.rmtree(file.parent / "__pycache__", ignore_errors=True)
                tried += bool(line)
                if line and tests_pass(folder, given.tests, given.seconds):
                    survived += 1
                    print(f"{file.name}:{line}: {change}")
            print(f"{file.name} is done: {tried} tried so far", file=sys.stderr)
    print(f"{tried - survived} of {tried} mutants killed")


if __name__ == "__main__":
    main()
