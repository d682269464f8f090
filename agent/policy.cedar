// Who may do what. OAuth clients are decided by the scopes in gate.yaml instead.

permit (
    principal in Group::"support",
    action in [Action::"triage:use", Action::"tickets:escalate"],
    resource
);

// Operators may read and cancel every caller's tasks.
permit (principal in Group::"operators", action == Action::"triage:operate", resource);

permit (principal in Group::"admins", action, resource)
when { context.action like "iam:*" };
