package fuzz_test

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/platform/table"
)

// splice replaces some of text. Each process mints its own credentials and cursors,
// so an input is an edit of one.
func splice(text string, at, cut uint16, insert string) string {
	from := int(at) % (len(text) + 1)
	return text[:from] + insert + text[min(from+int(cut), len(text)):]
}

func addEdits(f *testing.F) {
	for _, insert := range []string{"", "A", ".", "/", " ", "\x00\xff", "keys#planner/", strings.Repeat("agents/a ", 200), strings.Repeat("x", 3000)} {
		for _, at := range []uint16{0, 7, 12, 30} {
			f.Add(at, at%3, insert, false)
			f.Add(at, at%3, insert, true)
		}
	}
}

func FuzzKeysAndSessions(f *testing.F) {
	s := start(f)
	post := func(token, path, body string) gatetest.Answer { return s.do(f, token, "POST", "/iam/v1"+path, body) }
	post(s.alice, "/agents", `{"id":"planner","delegable":true}`)
	key := post(s.alice, "/agents/planner/keys", "{}").Get("secret")
	granted := post(s.alice, "/delegations", `{"agent":"planner","scopes":["triage:use"]}`).Get("id")
	minted := []string{key, post(key, "/delegations/"+granted+"/assume", `{"expiresInSeconds":3600}`).Get("token")}
	addEdits(f)
	f.Fuzz(func(t *testing.T, at, cut uint16, insert string, decoded bool) {
		for _, genuine := range minted {
			edited := splice(genuine, at, cut, insert)
			if encoded, secret, _ := strings.Cut(genuine[5:], "."); decoded {
				names, err := base64.RawURLEncoding.DecodeString(encoded)
				must(t, err)
				edited = genuine[:5] + base64.RawURLEncoding.EncodeToString([]byte(splice(string(names), at, cut, insert))) + "." + secret
			}
			got := s.do(t, edited, "GET", "/iam/v1/me", "")
			if edited == genuine && got.Status != http.StatusOK || !slices.Contains(minted, strings.TrimSpace(edited)) && got.Status != http.StatusUnauthorized {
				t.Fatalf("only the very credential passes, and any other gets 401; %q got %v", edited, got)
			}
		}
	})
}

func FuzzListCursors(f *testing.F) {
	s := start(f)
	for range 3 {
		s.call(f, s.alice, "SendMessage", gatetest.Message("text/echo", "{}"))
	}
	genuine := s.call(f, s.alice, "ListTasks", `{"pageSize":1}`).Get("result.nextPageToken")
	addEdits(f)
	f.Fuzz(func(t *testing.T, at, cut uint16, insert string, decoded bool) {
		edited := splice(genuine, at, cut, base64.RawURLEncoding.EncodeToString([]byte(insert)))
		if raw, _ := base64.RawURLEncoding.DecodeString(genuine); decoded {
			edited = base64.RawURLEncoding.EncodeToString([]byte(splice(string(raw), at, cut, insert)))
		}
		for _, who := range []string{s.alice, s.bob} {
			got := s.call(t, who, "ListTasks", `{"pageToken":"`+edited+`"}`)
			if edited == genuine && who == s.alice {
				if got.Get("result.tasks.#") != "2" {
					t.Fatalf("the cursor got %v", got)
				}
			} else if edited != "" && got.Get("error.code") != "-32602" {
				t.Fatalf("%q is not this caller's cursor, and got %v", edited, got)
			}
		}
	})
}

func FuzzStoredTasks(f *testing.F) {
	s := start(f)
	id := s.call(f, s.alice, "SendMessage", gatetest.Message("tickets/escalate", "{}")).Get("result.task.id")
	head, err := s.platform.Table.Get(f.Context(), table.Key{Partition: "run#task#triage#" + id, Sort: "h"})
	must(f, err)
	owner := []byte(gatetest.Answer{Body: head.Data[5:]}.Get("owner"))
	if len(owner) == 0 {
		f.Fatalf("no owner in %q", head.Data)
	}
	f.Add(head.Data)
	f.Add(head.Data[:len(head.Data)-1])
	f.Add(append(bytes.Clone(head.Data), "b\x00\x00\x00\x05\xff\xff\xff\xffx"...))
	for _, member := range []string{`"seq":-1`, `"seq":9e9`, `"state":200`, `"page":"e9"`, `"says":true`, `"run":{}`, `"hold":{}`} {
		text := `{"owner":"` + string(owner) + `",` + member + `}`
		f.Add(append([]byte{'h', 0, 0, 0, byte(len(text))}, text...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		item := head
		item.Version, item.Data = table.AnyVersion, data
		if _, err := s.platform.Table.Put(t.Context(), item); err != nil {
			t.Skip(err)
		}
		for _, method := range []string{"GetTask", "tasks/get"} {
			got := s.call(t, s.alice, method, `{"id":"`+id+`"}`)
			if code := got.Get("error.code"); got.Get("result.id") != id && (bytes.Equal(data, head.Data) || code != internalError && code != "-32001") {
				t.Fatalf("a task reads as itself, as damaged or as absent; got %v", got)
			}
			if got := s.call(t, s.bob, method, `{"id":"`+id+`"}`); got.Get("error") == "" {
				t.Fatalf("damage gave the task to bob: %v", got)
			}
		}
	})
}
