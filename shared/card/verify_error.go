package card

import "errors"

// A Reason says why a card was refused. The values are Better IAM's.
type Reason string

// The reasons for refusing a card. All but FetchFailed are the card's fault.
const (
	Malformed      Reason = "malformed"
	Unsigned       Reason = "unsigned"
	UntrustedKey   Reason = "untrusted-key"
	BadSignature   Reason = "signature"
	BadAttestation Reason = "attestation"
	Expired        Reason = "expired"
	WrongIssuer    Reason = "issuer"
	WrongTenant    Reason = "tenant"
	WrongEndpoint  Reason = "endpoint"
	FetchFailed    Reason = "fetch"
)

// An Error is the refusal of a card.
type Error struct {
	Reason Reason
	Err    error
}

func (e *Error) Error() string {
	return "agent card refused (" + string(e.Reason) + "): " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

func refusal(reason Reason, why string) error { return &Error{reason, errors.New(why)} }
