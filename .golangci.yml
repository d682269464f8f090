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
        # The layers of docs/architecture.md, from the top. Each lists all that it may
        # import of this module, and a new package is in the base until it is placed.
        commands:
          list-mode: lax
          files:
            - "${base-path}/cli/**"
            - "!${base-path}/cli/internal/scaffold/**"
            - "!$test"
          allow:
            - github.com/a2agate/a2agate/cli/
            - github.com/a2agate/a2agate/shared/
          deny:
            - {pkg: github.com/a2agate/a2agate, desc: "the command is given its project by a main"}
        scaffold:
          list-mode: lax
          files:
            - "${base-path}/cli/internal/scaffold/**"
            - "!$test"
          allow:
            - github.com/a2agate/a2agate/shared/config
          deny:
            - {pkg: github.com/a2agate/a2agate/, desc: "the scaffold needs only the starter files and the options"}
        wiring:
          list-mode: lax
          files:
            - "${base-path}/shared/app/**"
            - "!$test"
          allow:
            - github.com/a2agate/a2agate/shared/
          deny:
            - {pkg: github.com/a2agate/a2agate, desc: "imports never run up the table in docs/architecture.md"}
        doors:
          list-mode: lax
          files:
            - "${base-path}/shared/console/**"
            - "${base-path}/shared/gate/**"
            - "${base-path}/shared/iam/**"
            - "!$test"
          allow:
            - github.com/a2agate/a2agate/shared/console
            - github.com/a2agate/a2agate/shared/gate
            - github.com/a2agate/a2agate/shared/iam
            - github.com/a2agate/a2agate/shared/audit
            - github.com/a2agate/a2agate/shared/backend
            - github.com/a2agate/a2agate/shared/card
            - github.com/a2agate/a2agate/shared/delegation
            - github.com/a2agate/a2agate/shared/identity
            - github.com/a2agate/a2agate/shared/policy
            - github.com/a2agate/a2agate/shared/ratelimit
            - github.com/a2agate/a2agate/shared/a2a
            - github.com/a2agate/a2agate/shared/config
            - github.com/a2agate/a2agate/shared/internal
            - github.com/a2agate/a2agate/shared/keys
            - github.com/a2agate/a2agate/shared/platform
          deny:
            - {pkg: github.com/a2agate/a2agate, desc: "a door imports no wiring, and reaches a backend only through package backend"}
        backends:
          list-mode: lax
          files:
            - "${base-path}/shared/hosted/**"
            - "${base-path}/shared/push/**"
            - "${base-path}/shared/upstream/**"
            - "!$test"
          allow:
            - github.com/a2agate/a2agate/shared/hosted
            - github.com/a2agate/a2agate/shared/push
            - github.com/a2agate/a2agate/shared/upstream
            - github.com/a2agate/a2agate/shared/audit
            - github.com/a2agate/a2agate/shared/backend
            - github.com/a2agate/a2agate/shared/card
            - github.com/a2agate/a2agate/shared/delegation
            - github.com/a2agate/a2agate/shared/identity
            - github.com/a2agate/a2agate/shared/policy
            - github.com/a2agate/a2agate/shared/ratelimit
            - github.com/a2agate/a2agate/shared/a2a
            - github.com/a2agate/a2agate/shared/config
            - github.com/a2agate/a2agate/shared/internal
            - github.com/a2agate/a2agate/shared/keys
            - github.com/a2agate/a2agate/shared/platform
          deny:
            - {pkg: github.com/a2agate/a2agate, desc: "imports never run up the table in docs/architecture.md"}
        rules:
          list-mode: lax
          files:
            - "${base-path}/shared/audit/**"
            - "${base-path}/shared/backend/**"
            - "${base-path}/shared/card/**"
            - "${base-path}/shared/delegation/**"
            - "${base-path}/shared/identity/**"
            - "${base-path}/shared/policy/**"
            - "${base-path}/shared/ratelimit/**"
            - "!$test"
          allow:
            - github.com/a2agate/a2agate/shared/audit
            - github.com/a2agate/a2agate/shared/backend
            - github.com/a2agate/a2agate/shared/card
            - github.com/a2agate/a2agate/shared/delegation
            - github.com/a2agate/a2agate/shared/identity
            - github.com/a2agate/a2agate/shared/policy
            - github.com/a2agate/a2agate/shared/ratelimit
            - github.com/a2agate/a2agate/shared/a2a
            - github.com/a2agate/a2agate/shared/config
            - github.com/a2agate/a2agate/shared/internal
            - github.com/a2agate/a2agate/shared/keys
            - github.com/a2agate/a2agate/shared/platform
          deny:
            - {pkg: github.com/a2agate/a2agate, desc: "imports never run up the table in docs/architecture.md"}
        base:
          list-mode: lax
          files:
            - "${base-path}/shared/**"
            - "!${base-path}/shared/app/**"
            - "!${base-path}/shared/console/**"
            - "!${base-path}/shared/gate/**"
            - "!${base-path}/shared/iam/**"
            - "!${base-path}/shared/hosted/**"
            - "!${base-path}/shared/push/**"
            - "!${base-path}/shared/upstream/**"
            - "!${base-path}/shared/audit/**"
            - "!${base-path}/shared/backend/**"
            - "!${base-path}/shared/card/**"
            - "!${base-path}/shared/delegation/**"
            - "!${base-path}/shared/identity/**"
            - "!${base-path}/shared/policy/**"
            - "!${base-path}/shared/ratelimit/**"
            - "!$test"
          allow:
            - github.com/a2agate/a2agate/shared/a2a
            - github.com/a2agate/a2agate/shared/config
            - github.com/a2agate/a2agate/shared/internal
            - github.com/a2agate/a2agate/shared/keys
            - github.com/a2agate/a2agate/shared/platform
          deny:
            - {pkg: github.com/a2agate/a2agate, desc: "imports never run up the table in docs/architecture.md"}
        wire:
          list-mode: lax
          files:
            - "${base-path}/shared/a2a/**"
            - "!$test"
          deny:
            - {pkg: github.com/a2agate/a2agate, desc: "the wire knows nothing of callers or storage"}

        # What each program links.
        aws:
          list-mode: lax
          files:
            - "${base-path}/cli/**"
            - "${base-path}/cmd/**"
            - "${base-path}/functions/**"
            - "${base-path}/shared/**"
            - "!${base-path}/shared/app/**"
            - "!${base-path}/shared/platform/**"
            - "!$test"
          deny:
            - {pkg: github.com/aws, desc: "only platform and app know AWS"}
        yaml:
          list-mode: lax
          files:
            - "${base-path}/shared/**"
            - "!${base-path}/shared/config/gateyaml/**"
            - "!${base-path}/shared/app/project.go"
            - "!$test"
          deny:
            - {pkg: github.com/a2agate/a2agate/shared/config/gateyaml, desc: "only app and the command read gate.yaml"}
            - {pkg: github.com/goccy/go-yaml, desc: "a program that only verifies links no YAML"}
        jwks:
          list-mode: lax
          files:
            - "${base-path}/shared/app/function/*.go"
            - "${base-path}/shared/app/function/signing/**"
            - "${base-path}/shared/app/jwksfn/**"
            - "!$test"
          allow:
            - github.com/a2agate/a2agate/shared/app/function$
            - github.com/a2agate/a2agate/shared/app/function/signing
          deny:
            - {pkg: github.com/a2agate/a2agate/shared/app, desc: "the jwks function links no agent, policy or store"}
        libraries:
          list-mode: lax
          files:
            - "${base-path}/agent/**"
            - "${base-path}/cli/**"
            - "${base-path}/cmd/**"
            - "${base-path}/functions/**"
            - "${base-path}/shared/**"
            - "!$test"
          deny:
            - {pkg: github.com/a2aproject, desc: "a2a-go drops unknown members and doubles a binary; it is for tests, examples and benchmarks"}
            - {pkg: encoding/json$, desc: "it matches names in any case and accepts duplicates; use encoding/json/v2"}
