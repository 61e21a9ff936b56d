# Public test data is kept beside the checkout, never in it.
export ACERTO_TEST_DATA="${ACERTO_TEST_DATA:-$(cd ../shared/data && pwd)}"
