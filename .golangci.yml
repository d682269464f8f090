version: "2"

run:
  build-tags: [integration, lambda.norpc]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  exclusions:
    presets: [std-error-handling]
  settings:
    gocritic:
      disabled-checks: [ifElseChain, exitAfterDefer]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        # A user's own module passes its own skills.
        sample:
          list-mode: lax
          files:
            - "**/shared/**"
            - "!$test"
          deny:
            - {pkg: github.com/a2agate/a2agate/agent, desc: only the mains import the agent}
        # Everything else runs anywhere.
        aws:
          list-mode: lax
          files:
            - "**/shared/**"
            - "!**/shared/platform/**"
            - "!**/shared/app/**"
            - "!$test"
          deny:
            - {pkg: github.com/aws, desc: only platform and app know AWS}
        # a2a-go drops unknown members and doubles a binary.
        peers:
          list-mode: lax
          files:
            - "**/shared/**"
            - "**/functions/**"
            - "**/agent/**"
            - "!$test"
          deny:
            - {pkg: github.com/a2aproject, desc: "a2a-go is for tests, benchmarks and the command line"}
        # encoding/json matches names in any case and accepts duplicates.
        json:
          list-mode: lax
          files:
            - "**/shared/**"
            - "**/functions/**"
            - "**/agent/**"
            - "!$test"
          deny:
            - {pkg: encoding/json, desc: use github.com/go-json-experiment/json}
        # The layers, from the top: app; gate and iam; the middle; the bottom.
        below-app:
          list-mode: lax
          files:
            - "**/shared/**"
            - "!**/shared/app/**"
            - "!$test"
          deny:
            - {pkg: github.com/a2agate/a2agate/shared/app, desc: imports run downwards}
        # The middle and the bottom.
        below-gate:
          list-mode: lax
          files:
            - "**/shared/**"
            - "!**/shared/app/**"
            - "!**/shared/gate/**"
            - "!**/shared/iam/**"
            - "!$test"
          deny:
            - {pkg: github.com/a2agate/a2agate/shared/gate, desc: imports run downwards}
            - {pkg: github.com/a2agate/a2agate/shared/iam, desc: imports run downwards}
        # What the middle is built on.
        contracts:
          list-mode: lax
          files:
            - "**/shared/backend/**"
            - "**/shared/identity/**"
            - "**/shared/policy/**"
            - "**/shared/card/**"
            - "**/shared/delegation/**"
            - "!$test"
          deny:
            - {pkg: github.com/a2agate/a2agate/shared/hosted, desc: imports run downwards}
            - {pkg: github.com/a2agate/a2agate/shared/upstream, desc: imports run downwards}
        # The bottom knows nothing of callers or backends.
        bottom:
          list-mode: lax
          files:
            - "**/shared/a2a/**"
            - "**/shared/keys/**"
            - "**/shared/platform/**"
            - "**/shared/config/**"
            - "!$test"
          deny:
            - {pkg: github.com/a2agate/a2agate/shared/backend, desc: imports run downwards}
            - {pkg: github.com/a2agate/a2agate/shared/hosted, desc: imports run downwards}
            - {pkg: github.com/a2agate/a2agate/shared/upstream, desc: imports run downwards}
            - {pkg: github.com/a2agate/a2agate/shared/policy, desc: imports run downwards}
            - {pkg: github.com/a2agate/a2agate/shared/identity, desc: imports run downwards}
            - {pkg: github.com/a2agate/a2agate/shared/card, desc: imports run downwards}
            - {pkg: github.com/a2agate/a2agate/shared/delegation, desc: imports run downwards}
        # The wire knows nothing of storage.
        wire:
          list-mode: lax
          files:
            - "**/shared/a2a/**"
            - "!$test"
          deny:
            - {pkg: github.com/a2agate/a2agate/shared/platform, desc: imports run downwards}
