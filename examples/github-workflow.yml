# Copy to .github/workflows/rocelint.yml, and replace OWNER and REVISION.
name: rocelint
on:
  pull_request:
  push:
    branches: [main] # Fills the cache that all pull requests share.
permissions:
  contents: read
jobs:
  rocelint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/rocelint@REVISION
