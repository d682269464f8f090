// Package console serves the pages on which a person answers confirmations and
// manages their delegations. They are static: the browser signs in at the issuer
// and calls /iam/v1 itself. Every address in them is relative, so they work under
// any base path.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"
	"time"
)

// Path is where the console lives below a stack's base URL. Its files are below that.
const Path = "/console"

//go:embed index.html static
var files embed.FS

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; " +
	"frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'; connect-src 'self'"

// Handler serves [Path] and what is below it. The page may connect to its own
// origin, and to that of the token endpoint that tokenURL returns, if any.
func Handler(tokenURL func(*http.Request) string) http.Handler {
	// The URL is the issuer's word, and must not be able to add to the policy.
	origin := regexp.MustCompile(`^(https?://[A-Za-z0-9.-]+(?::[0-9]+)?)(?:[/?]|$)`)
	// Not the system's table, which may be missing or wrong.
	types := map[string]string{
		".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml",
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("X-Frame-Options", "DENY")
		header.Set("Cache-Control", "no-cache")

		name := "static" + strings.TrimPrefix(r.URL.Path, Path)
		switch {
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			header.Set("Allow", "GET, HEAD")
			http.Error(w, "use GET", http.StatusMethodNotAllowed)
			return
		case r.URL.Path == Path+"/":
			// http.Redirect would make this absolute, and lose the base path.
			header.Set("Location", ".."+Path)
			w.WriteHeader(http.StatusFound)
			return
		case r.URL.Path == Path:
			name = "index.html"
			header.Set("Cache-Control", "no-store")
			if found := origin.FindStringSubmatch(tokenURL(r)); found != nil {
				header.Set("Content-Security-Policy", policy+" "+found[1])
			}
		}
		content, err := files.ReadFile(name)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		header.Set("Content-Type", types[path.Ext(name)])
		header.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	})
}
