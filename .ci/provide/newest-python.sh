# The whole suite runs on the oldest Python that acerto supports. The wheel is tried on the newest too.
conda_forge python3.14 python3.14 'python=3.14'
export ACERTO_TEST_NEWEST_PYTHON="$ACERTO_CI_CACHE/python3.14/bin/python3.14"
