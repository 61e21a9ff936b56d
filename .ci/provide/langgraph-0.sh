# LangGraph 0.4 and LangChain 0.3, which many agents still pin, beside acerto's own dependencies.
export ACERTO_TEST_LANGGRAPH_0="$ACERTO_CI_CACHE/langgraph-0/bin/python"
uv venv --quiet --clear --python .venv/bin/python "$ACERTO_CI_CACHE/langgraph-0"
uv pip install --quiet --python "$ACERTO_TEST_LANGGRAPH_0" -r pyproject.toml \
  langgraph==0.4.5 langgraph-prebuilt==0.1.8 langgraph-checkpoint==2.0.26 langchain-core==0.3.60
