# For a job that writes to the app's own test database. Its rows are put back before each trial.
suite: laravel-database
agent:
  http:
    url: ${APP_URL:-http://127.0.0.1:8000}/api/draft
    output: $.reply
world:
  settle: 5
  external:
    reset: {sql: "${TEST_DATABASE_URL}", tables: [listings]}
    snapshot: {sql: "${TEST_DATABASE_URL}", tables: [listings]}
expect:
  - changes: [{create: listings, with: {title: "{{title}}"}}]
cases:
  - id: once
    input: {account: A1, title: Red mug, price: 15}
  - id: delivered-twice
    why: The job inserts a row each time that it runs, so this case fails until it upserts.
    input: {account: A1, title: Red mug, price: 15}
    deliver: 2
