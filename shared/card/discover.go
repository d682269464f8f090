package card

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/a2agate/a2agate/shared/keys"
)

// Discover fetches an agent's card and verifies it as [Verifier.Verify] does. Every
// endpoint on the card must be on the origin that it was fetched from.
//
// The address is the agent's URL, with any stage or agent prefix, or the card's
// own URL if it ends in ".json". The fetch takes https, and http on loopback
// only. It follows no redirect, and stops at 256 KiB or 5 seconds. If strangers
// choose the address, give the Verifier a Client that cannot reach private hosts.
func (v *Verifier) Discover(ctx context.Context, address string) (*Verified, error) {
	home, err := origin(address)
	if err != nil {
		return nil, &Error{FetchFailed, fmt.Errorf("the agent's address: %w", err)}
	}
	location, err := url.Parse(address)
	if err != nil {
		return nil, &Error{FetchFailed, err}
	}
	// The origin's root is never tried in place of a prefix: another agent may live there.
	if !strings.HasSuffix(location.Path, ".json") {
		location = location.JoinPath(".well-known", "agent-card.json")
	}
	raw, err := keys.Fetch(ctx, v.options.Client, location.String())
	if err != nil {
		return nil, &Error{FetchFailed, err}
	}
	return v.verify(ctx, raw, append([]string{home}, v.origins...))
}
