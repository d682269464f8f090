package gate

import (
	"net/http"
	"slices"
	"strings"

	"github.com/a2agate/a2agate/shared/config"
)

const (
	corsRequestHeaders = "Authorization, X-API-Key, Content-Type, A2A-Version, A2A-Extensions, X-A2A-Extensions, traceparent, tracestate"
	// API Gateway renames WWW-Authenticate on the way out.
	corsAnswerHeaders = "A2A-Extensions, X-A2A-Extensions, Retry-After, WWW-Authenticate, X-Amzn-Remapped-WWW-Authenticate"
)

// cors lets the pages of the configured origins read the answer, and reports
// whether the request was their preflight, which it has answered. Credentials go
// in headers that a page must set, so cookies are never allowed.
func (g *Gate) cors(w http.ResponseWriter, r *http.Request) (answered bool) {
	origins := g.agent.CORS.Origins
	if len(origins) == 0 {
		return false
	}
	header, origin := w.Header(), r.Header.Get("Origin")
	header.Add("Vary", "Origin")
	switch {
	case origin == "":
		return false
	case origins[0] == "*":
		origin = "*"
	case !slices.Contains(origins, origin):
		return false
	}
	header.Set("Access-Control-Allow-Origin", origin)
	if r.Method != http.MethodOptions || r.Header.Get("Access-Control-Request-Method") == "" {
		header.Set("Access-Control-Expose-Headers", corsAnswerHeaders)
		return false
	}
	methods := "POST, GET, DELETE"
	if g.agent.OtherHTTPMethods == config.Allow {
		methods = "POST, " + strings.Join(otherHTTPMethods, ", ")
	}
	header.Set("Access-Control-Allow-Methods", methods)
	header.Set("Access-Control-Allow-Headers", corsRequestHeaders)
	header.Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
	return true
}
