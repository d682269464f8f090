package middleware

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"slices"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/internal/publish"
)

// cards serves the user's own card.
type cards struct {
	plain     jsontext.Value
	published *publish.Document
	attestor  *card.Attestor
}

func (c cards) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if c.attestor != nil {
		c.attestor.ServeHTTP(w, r)
	} else if publish.Admit(w, r, "the agent card") {
		c.published.Send(w, r)
	}
}

// extended returns the card with only the given skills, which no signature covers.
func (c cards) extended(ctx context.Context, visible []string, version a2a.Version) (jsontext.Value, error) {
	whole := c.plain
	if c.attestor != nil {
		signed, err := c.attestor.Cards(ctx)
		if err != nil {
			return nil, err
		}
		if whole = signed.Card; version == a2a.V03 && signed.Wide != nil {
			whole = signed.Wide
		}
	}
	var listed struct {
		Skills []jsontext.Value `json:"skills"`
	}
	if err := json.Unmarshal(whole, &listed); err != nil {
		return nil, err
	}
	skills, err := json.Marshal(slices.DeleteFunc(listed.Skills, func(skill jsontext.Value) bool {
		id, _ := a2a.String(a2a.Member(skill, "id"))
		return !slices.Contains(visible, id)
	}))
	return a2a.WithMember(a2a.WithMember(whole, "signatures", nil), "skills", skills), err
}
