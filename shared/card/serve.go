package card

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/internal/publish"
)

const (
	versionHeader = "A2A-Version"
	// maxAge bounds how long a cache hides a change of configuration.
	maxAge = 5 * time.Minute
)

// ServeHTTP serves the card at whatever path it is mounted on, to any origin:
// the 1.0 card if the A2A-Version header or query parameter asks for it, and
// else the wide one. With no valid card it answers 503.
func (a *Attestor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !publish.Admit(w, r, "the agent card") {
		return
	}
	header := w.Header()
	e, err := a.edition(r.Context())
	if err != nil {
		header.Set("Retry-After", seconds(retryAfter))
		publish.Refuse(w, r, http.StatusServiceUnavailable, "The agent card cannot be signed now. Try again shortly.")
		return
	}
	document := e.wide
	version := cmp.Or(r.Header.Get(versionHeader), r.URL.Query().Get(versionHeader))
	if len(e.Wide) == 0 || version == "1.0" || strings.HasPrefix(version, "1.0.") {
		document = e.card
	}
	header.Add("Vary", versionHeader)
	header.Set("Last-Modified", e.IssuedAt.UTC().Format(http.TimeFormat))
	header.Set("Cache-Control", "public, max-age="+seconds(min(maxAge, e.ExpiresAt.Sub(a.now())))+", must-revalidate")
	document.Send(w, r)
}

func seconds(d time.Duration) string { return strconv.Itoa(int(max(d, 0) / time.Second)) }
