package backend

import "net/url"

// A Plain request is one with another HTTP method than POST, in which the gate
// has found nothing of A2A. It has none of the caller's headers.
type Plain struct {
	Method string
	// Path is empty or starts with a slash, and needs no escaping.
	Path  string
	Query url.Values
	// Body is empty or a JSON object.
	Body []byte
}

// A Reply answers a [Plain] request.
type Reply struct {
	Status      int
	ContentType string
	Body        []byte
}
