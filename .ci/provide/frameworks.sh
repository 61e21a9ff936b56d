# The agent frameworks, beside acerto's own dependencies, in an environment of their own. To move the pins:
#   uv pip compile .ci/frameworks.in pyproject.toml --no-header --no-annotate -o .ci/frameworks.txt
export ACERTO_TEST_FRAMEWORKS="$ACERTO_CI_CACHE/frameworks/bin/python"
[ -x "$ACERTO_TEST_FRAMEWORKS" ] || uv venv --quiet --clear "$ACERTO_CI_CACHE/frameworks"
uv pip install --quiet --compile-bytecode --python "$ACERTO_TEST_FRAMEWORKS" -r .ci/frameworks.txt -r pyproject.toml
