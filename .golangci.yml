version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - noctx
    - nolintlint
    - nosprintfhostport
    - predeclared
    - reassign
    - revive
    - testifylint
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        no-test-code-in-the-product:
          files: ["**/receiver/**", "**/processor/**", "**/exporter/**", "**/extension/**", "**/internal/**", "!**/test/**", "!$test"]
          deny:
            - pkg: github.com/fabricjobs/otelcol-cloudvision/test
              desc: the lab is not part of the product
            - pkg: github.com/fabricjobs/otelcol-cloudvision/internal/test
              desc: the simulator and the test helpers are not part of the product
        kubernetes-stays-in-receivers:
          files: ["**/processor/**", "**/exporter/**", "**/extension/**"]
          deny:
            - pkg: k8s.io/api/
              desc: only receivers know Kubernetes
            - pkg: github.com/fabricjobs/otelcol-cloudvision/internal/kube
              desc: only receivers know Kubernetes
        questions-stay-at-the-edge:
          files:
            - "**/receiver/**"
            - "**/processor/**"
            - "**/exporter/**"
            - "**/extension/postgresstorageextension/**"
            - "**/internal/**"
            - "!**/answers.go"
            - "!**/answers/**"
            - "!**/questions/**"
            - "!**/fabricapi/**"
            - "!**/fabricapiextension/**"
            - "!**/test/**"
            - "!$test"
          deny:
            - pkg: github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi
              desc: give a plain status, and let the component's answers.go or questions package put it into words
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable:
        - float-compare # Counters are whole numbers.
        - require-error # A test may go on after a wrong error.
    thelper:
      test:
        begin: false # Table cases hold functions that take a *testing.T and are no helpers.
  exclusions:
    generated: strict
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/fabricjobs/otelcol-cloudvision
  exclusions:
    generated: strict

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
