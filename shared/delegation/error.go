package delegation

import "errors"

// A Reason says why a token was refused. The values are Better IAM's.
type Reason string

// The reasons for refusing a token. All but FetchFailed are the token's fault.
const (
	Malformed     Reason = "malformed"
	WrongType     Reason = "type"
	WrongIssuer   Reason = "issuer"
	UntrustedKey  Reason = "untrusted-key"
	BadSignature  Reason = "signature"
	WrongAudience Reason = "audience"
	WrongTenant   Reason = "tenant"
	Expired       Reason = "expired"
	NotYetValid   Reason = "not-yet-valid"
	BadLifetime   Reason = "lifetime"
	Replayed      Reason = "replay"
	FetchFailed   Reason = "fetch"
)

// An Error is the refusal of a token. Its text quotes nothing from the token.
type Error struct {
	Reason Reason
	Err    error
}

func (e *Error) Error() string {
	return "delegation token refused (" + string(e.Reason) + "): " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

func refuse(reason Reason, why string) error { return &Error{reason, errors.New(why)} }
