# Copy into .gitlab-ci.yml, and fill in the URL and the revision.
rocelint:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  cache:
    key: rocelint
    paths: [.rocelint]
    when: always
  script:
    - cargo install --locked --root .rocelint --git "<repository URL>" --rev "<revision>"
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - .rocelint/bin/rocelint diff --base "$base" --fail-on never --format gitlab --output code-quality.json
    - .rocelint/bin/rocelint diff --base "$base"
  artifacts:
    when: always
    reports:
      codequality: code-quality.json
