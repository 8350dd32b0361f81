name: ci

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Check out upstream, for the tests on real data
        run: |
          git clone --quiet --bare https://github.com/ScalingIntelligence/KernelBench "$RUNNER_TEMP/upstream"
          git -C "$RUNNER_TEMP/upstream" fetch --quiet origin \
            refs/pull/109/head:refs/pull/109/head refs/pull/123/head:refs/pull/123/head
          echo "KERNELBENCH_CLONE=$RUNNER_TEMP/upstream" >> "$GITHUB_ENV"
      # Ubuntu forbids the user namespaces that Chromium's sandbox needs when it is not root.
      - name: Let Chromium use its sandbox
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: bash .ci/run
