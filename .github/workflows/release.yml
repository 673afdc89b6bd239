name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  # One job, since an artifact would lose the workers' run bits.
  publish:
    runs-on: ubuntu-24.04
    environment: npm
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # Its npm is new enough for trusted publishing, which needs no stored token.
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: zig
          create-args: --override-channels --channel conda-forge zig=0.15
          init-shell: none
      - name: Put zig on the PATH
        run: echo "$MAMBA_ROOT_PREFIX/envs/zig/bin" >> "$GITHUB_PATH"
      - name: Check that the tag names this version
        run: test "$GITHUB_REF_NAME" = "v$(node -p "require('./package.json').version")"
      - run: npm ci
      - run: npm run build:prebuilds
      - run: npx tsx scripts/prebuilds/check.ts
      - name: Test the prebuild
        run: npm test
        env:
          PREBUILDS_ONLY: "1"
      - name: Name the repository, which provenance is checked against
        run: npm pkg set repository.type=git repository.url="git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
      - run: npm publish --provenance --access public
