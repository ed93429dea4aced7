# Copy to .github/workflows/rocelint.yml, and replace OWNER and REVISION.
name: rocelint
on: pull_request
permissions:
  contents: read
jobs:
  rocelint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/rocelint@REVISION
