package app

import "net/http"

// Routes is a [net/http.ServeMux] whose answer for an unknown path is JSON, as
// the deployed API's is.
type Routes struct{ *http.ServeMux }

// NewRoutes returns routes that serve nothing yet.
func NewRoutes() *Routes {
	routes := &Routes{http.NewServeMux()}
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotFound, "Not found. An agent's card is at .well-known/agent-card.json under its URL.")
	})
	return routes
}

// refuse answers with a message that needs no escaping.
func refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write([]byte(`{"message":"` + message + `"}`))
}
