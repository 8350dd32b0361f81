name: ingest

on:
  schedule:
    # Off the hour, when GitHub drops the fewest scheduled runs.
    - cron: "23 5 * * *"
  workflow_dispatch:
    inputs:
      host:
        description: Backfill this host from history instead of syncing
        type: string
        required: false

permissions:
  contents: write

concurrency:
  group: kbetl-store
  cancel-in-progress: false

# To follow one repository and not the list in sources.toml, add KBETL_SOURCE here.
env:
  DATA_BRANCH: data
  KBETL_STORE: data/store

defaults:
  run:
    shell: bash

jobs:
  ingest:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      HOST: ${{ inputs.host }}
      PUBLISH_SITE: ${{ vars.KBETL_PUBLISH_SITE }}
    outputs:
      site: ${{ steps.upload.outcome }}
    steps:
      - uses: actions/checkout@v5

      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - name: Install
        id: install
        run: pip install -c constraints.txt .

      - name: Open the data branch
        id: open
        run: |
          existing=$(git ls-remote origin "refs/heads/$DATA_BRANCH")
          if [ -n "$existing" ]; then
            git fetch --depth=1 origin "refs/heads/$DATA_BRANCH"
            git worktree add --detach data FETCH_HEAD
          else
            git worktree add --detach data
            git -C data switch --orphan "$DATA_BRANCH"
            echo '* -text' > data/.gitattributes
            printf '%s\n' store.lock pending.tmp staging.tmp > data/.gitignore
          fi

      - name: Load
        env:
          # Another GitHub's token is of no use to upstream's, and must not be sent there.
          GITHUB_TOKEN: ${{ github.server_url == 'https://github.com' && github.token || '' }}
        run: |
          if [ -n "$HOST" ]; then
            load=(backfill -- "$HOST")
          elif [ -n "$KBETL_SOURCE" ]; then
            load=(ingest)
          else
            load=(sync sources.toml)
          fi
          status=0
          kbetl "${load[@]}" > "$RUNNER_TEMP/report" 2> "$RUNNER_TEMP/warnings" || status=$?
          # The report opens with the changes. Indented, a fork's text cannot be taken for markup.
          for part in report warnings; do
            head -c 200000 "$RUNNER_TEMP/$part" | sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"
          done
          [ "$status" = 75 ] || exit "$status"
          if [ -n "$HOST" ]; then
            echo "::error::The backfill stopped early, and no schedule resumes it. Run it again."
            exit 1
          fi
          echo "::warning::GitHub could not be read. The next run will catch up."

      # Also after a failed load: the batches that it committed are whole.
      - name: Save the store
        id: save
        if: ${{ !cancelled() && steps.open.outcome == 'success' }}
        run: |
          [ -d "$KBETL_STORE" ] || exit 0
          kbetl verify
          cd data
          git add --all
          git diff --cached --quiet && exit 0
          if [ -n "$HOST" ]; then
            subject="Backfill $HOST"
          elif [ -n "$KBETL_SOURCE" ]; then
            subject="Ingest $KBETL_SOURCE"
          else
            subject="Sync the sources"
          fi
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --quiet --message "$subject"
          for wait in 0 10 60; do
            sleep "$wait"
            git push origin "HEAD:refs/heads/$DATA_BRANCH" && exit 0
          done
          exit 1

      # Also after a failed load, so that one lost fork does not freeze the site.
      - name: Build the site
        id: site
        if: ${{ !cancelled() && steps.save.outcome == 'success' }}
        run: |
          [ "${PUBLISH_SITE,,}" = true ] || exit 0
          if [ ! -f "$KBETL_STORE/index.json" ]; then
            echo "::warning::Nothing is stored yet, so there is no site."
            exit 0
          fi
          kbetl site -o site ${GITHUB_REPOSITORY:+--kbetl-url "https://github.com/$GITHUB_REPOSITORY"}
          echo built=true >> "$GITHUB_OUTPUT"

      - name: Upload the site
        id: upload
        if: ${{ !cancelled() && steps.site.outputs.built == 'true' }}
        uses: actions/upload-pages-artifact@v5
        with:
          path: site

  publish:
    needs: ingest
    if: ${{ !cancelled() && needs.ingest.outputs.site == 'success' }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - name: Deploy the site
        id: deploy
        uses: actions/deploy-pages@v5
