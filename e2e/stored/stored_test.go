// Package stored_test keeps what each release stored readable by the next.
//
// A fixture is lines of quoted fields: the stores' raw content, then calls with
// what they must answer. Its keys and sessions open only those stores, and expired
// in the year 2000; it holds no signing key.
package stored_test

import (
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/delegation"
)

var release = flag.String("record", "", "record the fixtures of this new release")

// A line is a word and its fields.
type line []string

// padding is large enough for a blob. A fixture has {PADDING} for it, and {WEBHOOK} for the receiver's URL.
func padding() string { return strings.Repeat("x", 100<<10) }

func format(lines []line, webhook string) []byte {
	var text []byte
	short := strings.NewReplacer(padding(), "{PADDING}", webhook, "{WEBHOOK}")
	for _, l := range lines {
		text = append(text, l[0]...)
		for _, field := range l[1:] {
			text = fmt.Appendf(text, " %#q", short.Replace(field))
		}
		text = append(text, '\n')
	}
	return text
}

func load(t *testing.T, path, webhook string) (lines []line) {
	text, err := os.ReadFile(path)
	must(t, err)
	long := strings.NewReplacer("{PADDING}", padding(), "{WEBHOOK}", webhook)
	for row := range strings.Lines(string(text)) {
		word, rest, _ := strings.Cut(strings.TrimSpace(row), " ")
		l := line{word}
		for rest != "" {
			quoted, err := strconv.QuotedPrefix(rest)
			must(t, err)
			field, err := strconv.Unquote(quoted)
			must(t, err)
			l, rest = append(l, long.Replace(field)), strings.TrimSpace(rest[len(quoted):])
		}
		lines = append(lines, l)
	}
	return lines
}

// receive serves a webhook, and notes the tasks that it hears have completed.
func receive(t *testing.T) (url string, completed *sync.Map) {
	completed = new(sync.Map)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close") // an open one would stop the bubble's clock
		body, _ := io.ReadAll(r.Body)
		if event := (gatetest.Answer{Body: body}); event.Get("statusUpdate.status.state") == "TASK_STATE_COMPLETED" {
			completed.Store(event.Get("statusUpdate.taskId"), true)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, completed
}

func fixtures(t *testing.T, layout string) []string {
	paths, err := filepath.Glob("testdata/*/" + layout + ".txt")
	if len(paths) == 0 {
		t.Fatalf("no fixture of the layout %s: %v", layout, err)
	}
	return paths
}

func TestRecord(t *testing.T) {
	if *release == "" {
		t.Skip("make fixture RELEASE=... runs this")
	}
	dir := filepath.Join("testdata", *release)
	if _, err := os.Stat(dir); err == nil {
		t.Fatalf("%s exists, and a release's fixture never changes; if it is not released yet, delete the folder first", dir)
	}
	webhook, _ := receive(t)
	recorded := t.TempDir()
	for name, stores := range layouts() {
		synctest.Test(t, func(t *testing.T) {
			must(t, os.WriteFile(filepath.Join(recorded, name+".txt"), format(tell(t, stores, webhook), webhook), 0o600))
		})
	}
	must(t, os.CopyFS(dir, os.DirFS(recorded)))
}

func TestEveryReleasesDataOpens(t *testing.T) {
	for name, stores := range layouts() {
		for _, path := range fixtures(t, name) {
			t.Run(path, func(t *testing.T) {
				webhook, completed := receive(t)
				synctest.Test(t, func(t *testing.T) { replay(t, stores, load(t, path, webhook), completed) })
			})
		}
	}
}

func replay(t *testing.T, stores layout, lines []line, completed *sync.Map) {
	then, err := time.Parse(time.RFC3339Nano, lines[0][1])
	must(t, err)
	time.Sleep(time.Until(then))
	s := start(t, stores, lines)
	for i, l := range lines {
		switch l[0] {
		case "call":
			if got := s.call(l[1], l[2], l[3], l[4]); !holds(got.Body, jsontext.Value(l[5])) {
				t.Errorf("line %d: got %v\nwant %.2000s", i+1, got, l[5])
			}
		case "used":
			if first, err := delegation.NewTableGuard(s.data.Platform.Table).Use(t.Context(), l[1], l[2], then.Add(time.Hour)); first || err != nil {
				t.Errorf("line %d: a used token counts as new: %v", i+1, err)
			}
		case "work":
			s.work(3 * time.Minute)
		case "notified":
			if _, heard := completed.Load(l[1]); !heard {
				t.Errorf("line %d: the webhook heard nothing", i+1)
			}
		}
	}
}

// holds reports whether got says all that want does. Its objects may have more members.
func holds(got, want jsontext.Value) bool {
	if got.Kind() != want.Kind() {
		return false
	}
	var gotten, wanted []jsontext.Value
	switch want.Kind() {
	case '{':
		for name, value := range a2a.Members(want) {
			gotten, wanted = append(gotten, a2a.Member(got, name)), append(wanted, value)
		}
	case '[':
		if json.Unmarshal(got, &gotten) != nil || json.Unmarshal(want, &wanted) != nil {
			return false
		}
	default:
		return string(got) == string(want)
	}
	return slices.EqualFunc(gotten, wanted, holds)
}

const remedy = "make the story in story_test.go write it, and record a fixture (see docs/storage.md)"

func TestFixturesHaveAllThatIsWritten(t *testing.T) {
	recorded := map[string]bool{}
	for _, path := range fixtures(t, "deployed") {
		maps.Copy(recorded, kinds(load(t, path, "")))
	}
	webhook, _ := receive(t)
	synctest.Test(t, func(t *testing.T) {
		for kind := range kinds(tell(t, deployed, webhook)) {
			if !recorded[kind] {
				t.Errorf("no fixture has %s: %s", kind, remedy)
			}
		}
	})
}

// kinds names every sort of item, attribute, frame, job and JSON member in the lines.
func kinds(lines []line) map[string]bool {
	found, member := map[string]bool{}, regexp.MustCompile(`"\w+":|"kind":"\w+"`)
	member.Longest()
	for _, l := range lines {
		kind, data := l[0], l[len(l)-1]
		switch kind {
		case "item":
			kind, data = strings.Join(strings.Split(l[2], "#")[:2], "#"), ""
			if kind == "run#task" || kind == "run#upstream" {
				kind += " " + l[4][:1]
			}
			for pair := range slices.Chunk(l[1:], 2) {
				switch found[kind+" "+pair[0]] = true; pair[0] {
				case "data:B":
					data = pair[1]
				case "fmt:N":
					found[kind+" in format "+pair[1]] = true
				}
			}
		case "object", "message":
		default:
			continue
		}
		for rest := data; len(rest) >= 5 && rest[1] == 0; {
			found[kind+" frame "+rest[:1]] = true
			end := min(5+int(binary.BigEndian.Uint32([]byte(rest[1:5]))), len(rest))
			if unpacked, err := s2.Decode(nil, []byte(rest[5:end])); rest[0] == 'z' && err == nil {
				data, rest = data[:len(data)-len(rest)]+string(unpacked)+rest[end:], string(unpacked)+rest[end:]
			} else {
				rest = rest[end:]
			}
		}
		for _, name := range member.FindAllString(data, -1) {
			found[kind+" "+name] = true
		}
	}
	return found
}

// The story cannot know of a new feature, so the source is searched for partitions too.
func TestFixturesHaveEveryPartitionInTheSource(t *testing.T) {
	var recorded strings.Builder
	for _, path := range fixtures(t, "local") {
		fmt.Fprint(&recorded, load(t, path, ""))
	}
	partition, source, seen := regexp.MustCompile(`"([a-z]+#[a-z]+)|prefix \+ "([a-z]+)`), os.DirFS("../../shared"), 0
	must(t, fs.WalkDir(source, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.Contains(path, "test") {
			return err
		}
		text, err := fs.ReadFile(source, path)
		for _, match := range partition.FindAllStringSubmatch(string(text), -1) {
			name := match[1]
			if name == "" && strings.HasPrefix(path, "iam/") {
				name = "iam#" + match[2]
			}
			if seen++; !strings.Contains(recorded.String(), name) {
				t.Errorf("%s names the partition %s, which no fixture has: %s", path, name, remedy)
			}
		}
		return err
	}))
	if seen < 15 {
		t.Errorf("only %d partitions were found; has the way that they are named changed?", seen)
	}
}
