conda_forge node actionlint 'nodejs=24' actionlint
export ACERTO_TEST_NODE="$ACERTO_CI_CACHE/node/bin/node" ACERTO_TEST_ACTIONLINT="$ACERTO_CI_CACHE/node/bin/actionlint"
