package app

import "net/http"

// Routes is a [net/http.ServeMux] whose answer for an unknown path is JSON, as
// the deployed API's is.
type Routes struct{ *http.ServeMux }

// NewRoutes returns routes that serve nothing yet.
func NewRoutes() *Routes {
	routes := &Routes{http.NewServeMux()}
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusNotFound)
		_, _ = w.Write([]byte(`{"message":"Not found. An agent's card is at .well-known/agent-card.json under its URL."}`))
	})
	return routes
}
