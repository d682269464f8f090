package policy

import (
	"fmt"

	"github.com/cedar-policy/cedar-go"

	"github.com/a2agate/a2agate/shared/a2a"
)

// A Reason says why a caller was refused.
type Reason string

// The reasons.
const (
	AccessDenied      Reason = "ACCESS_DENIED"
	UnknownSkill      Reason = "UNKNOWN_SKILL"
	AmbiguousSkill    Reason = "AMBIGUOUS_SKILL"
	NoRuleForCaller   Reason = "NO_RULE_FOR_CALLER"
	InsufficientScope Reason = "INSUFFICIENT_SCOPE"
	// ConfirmationRequested holds back what would be allowed, until the person approves it.
	ConfirmationRequested Reason = "CONFIRMATION_REQUESTED"
	// AuthRequired refuses an anonymous caller, who may come back with credentials.
	AuthRequired Reason = "AUTH_REQUIRED"
)

// A Verdict is a decision. It allows unless it has a Reason.
type Verdict struct {
	Reason Reason
	// Message explains a refusal to the caller.
	Message string
	// Action is the action that needs confirming.
	Action string
	// Policy is where the Cedar policy that decided stands, if one did.
	Policy cedar.Position
	// Err is a fault that forced the refusal. It is for the operator, not the caller.
	Err error
}

func refuse(reason Reason, format string, args ...any) Verdict {
	return Verdict{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Allowed reports whether the verdict allows.
func (v Verdict) Allowed() bool { return v.Reason == "" }

// Refusal returns what to tell a refused caller, and nil for an allowed one.
func (v Verdict) Refusal() *a2a.Error {
	switch v.Reason {
	case "":
		return nil
	case AuthRequired:
		return &a2a.Error{Code: a2a.Unauthenticated, Message: "Authentication required: " + v.Message, Reason: string(v.Reason)}
	default:
		return &a2a.Error{Code: a2a.AccessDenied, Message: "Access denied: " + v.Message, Reason: string(v.Reason)}
	}
}
