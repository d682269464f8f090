# yaml-language-server: $schema=../gate.schema.json
# What this stack serves, and to whom. a2agate's docs/configuration.md lists every option.
organization: {id: acme, name: Acme}
policy: policy.cedar

# With no `issuers`, callers come from the stack's own Cognito pool, or locally
# from the local issuer.

agents:
  - id: triage
    root: true
    name: Triage
    description: Sorts support tickets
    sponsor: ${ADMIN_USERNAME:-alice}
    message: {action: "triage:use", scopes: [triage]}
    taskAdminAction: "triage:operate"
    defaultSkill: text/echo
    skills:
      - id: text/echo
        description: Returns its input
        public: true
      - id: text/count
        description: Counts up to a number, one streamed chunk at a time
        action: "triage:use"
        scopes: [triage]
      - id: tickets/escalate
        description: Escalates a ticket
        action: "tickets:escalate"
        resource: {type: queue, id: support}
        scopes: [tickets]
