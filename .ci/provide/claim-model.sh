# The `claims` extra and its model, in an environment of their own. All else comes from the project's environment.
export ACERTO_TEST_CLAIMS="$ACERTO_CI_CACHE/claims/bin/python"
[ -x "$ACERTO_TEST_CLAIMS" ] || uv venv --quiet --seed --python .venv/bin/python "$ACERTO_CI_CACHE/claims"
site_packages='import sysconfig; print(sysconfig.get_path("purelib"))'
echo "import site; site.addsitedir('$(.venv/bin/python -c "$site_packages")')" \
  >"$("$ACERTO_TEST_CLAIMS" -c "$site_packages")/project.pth"
# pip, because its settings may offer a CPU build of PyTorch, which is gigabytes smaller. uv doesn't read them.
"$ACERTO_TEST_CLAIMS" -m pip install --quiet torch==2.13.0 transformers==5.27.1 peft==0.22.0
"$ACERTO_TEST_CLAIMS" - <<'PYTHON'
from huggingface_hub import hf_hub_download

from acerto.checks.claim_model import BASE, FILES, REVISION

for name in FILES:
    hf_hub_download(BASE, name, revision=REVISION)
PYTHON
