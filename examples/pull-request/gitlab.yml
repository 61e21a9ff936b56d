# .gitlab-ci.yml. Set the CI/CD variable ACERTO_SOURCE to acerto's git URL, as git+https://….
acerto:
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  before_script:
    - pip install "$ACERTO_SOURCE"
  script:
    - |
      report="$CI_API_V4_URL/projects/$CI_PROJECT_ID/jobs/artifacts/$CI_DEFAULT_BRANCH/raw/report.json?job=acerto"
      status=$(curl -sSL -o baseline.json -w '%{http_code}' "$report&job_token=$CI_JOB_TOKEN")
      case $status in
        200) baseline="--baseline baseline.json" ;;
        404) echo "No baseline yet." ;;
        *) echo "The baseline can't be fetched: HTTP $status"; exit 2 ;;
      esac
    - acerto run evals/suite.yaml $baseline --json report.json --html report.html --junit junit.xml
  artifacts:
    when: always
    expose_as: acerto report
    paths: [report.html, report.json]
    reports:
      junit: junit.xml
