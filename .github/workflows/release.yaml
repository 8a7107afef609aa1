# The image is pushed only if the repository has the variable IMAGE, such as <registry>/<path>/otelcol-cloudvision,
# and the secrets REGISTRY_USER and REGISTRY_PASSWORD. The archives and the chart go into a draft release.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  release:
    needs: ci
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          cache: false
      - uses: azure/setup-helm@v4
      - uses: docker/setup-buildx-action@v3

      - name: Check that the tag is the version
        run: test "$GITHUB_REF_NAME" = "v$(make --no-print-directory version)"
      - name: Build the archives and the chart
        run: make dist chart && cd dist && sha256sum -- *.tgz >>SHA256SUMS

      - name: Log in to the registry
        if: vars.IMAGE != ''
        env:
          IMAGE: ${{ vars.IMAGE }}
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: printf %s "$REGISTRY_PASSWORD" | docker login --username "$REGISTRY_USER" --password-stdin "${IMAGE%%/*}"
      - name: Build the image
        env:
          IMAGE: ${{ vars.IMAGE || 'otelcol-cloudvision' }}
          PUSH: ${{ vars.IMAGE && '--push' || '' }}
        run: make image ARGS="--platform linux/amd64,linux/arm64 $PUSH" DOCKER='docker buildx'

      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file CHANGELOG.md dist/*
