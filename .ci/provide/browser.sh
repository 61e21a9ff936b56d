# Chromium, and axe-core to check pages for accessibility.
debian chromium fonts-dejavu-core
export ACERTO_TEST_AXE="$ACERTO_CI_CACHE/axe/node_modules/axe-core/axe.min.js"
if [ ! -f "$ACERTO_TEST_AXE" ]; then
  command -v npm >/dev/null || debian npm
  npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$ACERTO_CI_CACHE/axe" axe-core@4.10.3
fi
