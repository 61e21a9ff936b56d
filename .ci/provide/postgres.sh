debian postgresql
ACERTO_TEST_POSTGRES="$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)"
export ACERTO_TEST_POSTGRES
