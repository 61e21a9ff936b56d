# An early Pydantic AI 1, which many agents still pin, beside acerto's own dependencies.
export ACERTO_TEST_PYDANTIC_AI_1="$ACERTO_CI_CACHE/pydantic-ai-1/bin/python"
uv venv --quiet --clear --python .venv/bin/python "$ACERTO_CI_CACHE/pydantic-ai-1"
uv pip install --quiet --python "$ACERTO_TEST_PYDANTIC_AI_1" -r pyproject.toml \
  pydantic-ai-slim==1.0.10 'griffe<2' 'opentelemetry-api<1.39'
