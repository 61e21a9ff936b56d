# A real, small model: Ollama from conda-forge, and the weights of SmolLM2-360M-Instruct (Apache 2.0).
conda_forge ollama ollama 'ollama=*=cpu*'
if [ ! -f "$ACERTO_CI_CACHE/smol/model.safetensors" ] || [ ! -f "$ACERTO_CI_CACHE/smol/vocab.json" ]; then
  uv run --no-project --isolated --with huggingface_hub python - "$ACERTO_CI_CACHE/smol" <<'PYTHON'
import sys

from huggingface_hub import snapshot_download

files = ["*.json", "merges.txt", "model.safetensors"]
snapshot_download("HuggingFaceTB/SmolLM2-360M-Instruct", allow_patterns=files, ignore_patterns="*/*", local_dir=sys.argv[1])
PYTHON
fi
export ACERTO_TEST_OLLAMA="$ACERTO_CI_CACHE/ollama/bin/ollama"
export ACERTO_TEST_SMOL="$ACERTO_CI_CACHE/smol"
