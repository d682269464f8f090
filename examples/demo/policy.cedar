permit (principal in Group::"staff", action, resource)
unless { context.action like "iam:*" };

permit (principal in Group::"admins", action, resource)
when { context.action like "iam:*" };
