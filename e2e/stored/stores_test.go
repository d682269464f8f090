package stored_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json/v2"
	"hash/crc32"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/truora/minidyn/server"
	"go.etcd.io/bbolt"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/app/local"
	"github.com/a2agate/a2agate/shared/platform/blob/s3blob"
	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/dynamotable"
)

// A layout opens stores that hold exactly the lines, bypassing the product's
// encoders. Calling dump reads them back the same way.
type layout func(t *testing.T, lines []line) (data *local.Data, dump func() []line)

func layouts() map[string]layout { return map[string]layout{"deployed": deployed, "local": folder} }

func open(t *testing.T, dir string) *local.Data {
	data, err := local.Open(dir, time.Now)
	must(t, err)
	t.Cleanup(func() { _ = data.Close() })
	return data
}

// folder is a data folder. Its lines are "record KEY VALUE", "bucket KEY INNER VALUE" and "file NAME CONTENT".
func folder(t *testing.T, lines []line) (*local.Data, func() []line) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "blobs"), 0o700))
	inTable(t, filepath.Join(dir, "table.db"), func(root *bbolt.Bucket) {
		var journal []byte
		for i, l := range lines {
			switch l[0] {
			case "record":
				if i%2 == 0 { // as if the server had been killed
					journal = appendRecord(journal, root.Tx().ID()+1, l[1], l[2])
				} else {
					must(t, root.Put([]byte(l[1]), []byte(l[2])))
				}
			case "bucket":
				own, err := root.CreateBucket([]byte(l[1]))
				must(t, err)
				must(t, own.Put([]byte(l[2]), []byte(l[3])))
			case "file":
				must(t, os.WriteFile(filepath.Join(dir, l[1]), []byte(l[2]), 0o600))
			}
		}
		must(t, os.WriteFile(filepath.Join(dir, "table.db-journal"), journal, 0o600))
	})
	return open(t, dir), func() (lines []line) {
		copied := t.TempDir() // the stack has the file locked
		must(t, os.CopyFS(copied, os.DirFS(dir)))
		must(t, open(t, copied).Close()) // moves the journal into the file
		inTable(t, filepath.Join(copied, "table.db"), func(root *bbolt.Bucket) {
			must(t, root.ForEach(func(key, value []byte) error {
				if own := root.Bucket(key); own != nil {
					inner, value := own.Cursor().First()
					lines = append(lines, line{"bucket", string(key), string(inner), string(value)})
				} else {
					lines = append(lines, line{"record", string(key), string(value)})
				}
				return nil
			}))
		})
		files, err := os.ReadDir(filepath.Join(dir, "blobs"))
		must(t, err)
		for _, file := range files {
			content, err := os.ReadFile(filepath.Join(dir, "blobs", file.Name()))
			must(t, err)
			lines = append(lines, line{"file", "blobs/" + file.Name(), string(content)})
		}
		return lines
	}
}

// appendRecord adds a change to a journal, as docs/storage.md lays it out.
func appendRecord(journal []byte, transaction int, key, value string) []byte {
	field := func(text string) string { return string(binary.BigEndian.AppendUint32(nil, uint32(len(text)))) + text }
	record := []byte(field(field(key) + field(value)))
	return append(binary.BigEndian.AppendUint32(journal, crc32.Update(uint32(transaction), crc32.IEEETable, record)), record...)
}

func inTable(t *testing.T, path string, visit func(root *bbolt.Bucket)) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoSync: true})
	must(t, err)
	defer db.Close()
	must(t, db.Update(func(tx *bbolt.Tx) error {
		root, err := tx.CreateBucketIfNotExists([]byte("table"))
		if err == nil {
			visit(root)
		}
		return err
	}))
}

// inProcess answers an HTTP client without a socket.
type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	p.ServeHTTP(w, r)
	return w.Result(), nil
}

type attributes = map[string]map[string]string

const createTable = `{"TableName":"stored","BillingMode":"PAY_PER_REQUEST",
"KeySchema":[{"AttributeName":"pk","KeyType":"HASH"},{"AttributeName":"sk","KeyType":"RANGE"}],
"AttributeDefinitions":[{"AttributeName":"pk","AttributeType":"S"},{"AttributeName":"sk","AttributeType":"S"},
 {"AttributeName":"ipk","AttributeType":"S"},{"AttributeName":"isk","AttributeType":"S"}],
"GlobalSecondaryIndexes":[{"IndexName":"` + dynamotable.IndexName + `","Projection":{"ProjectionType":"INCLUDE","NonKeyAttributes":["sum","fmt","ttl"]},
 "KeySchema":[{"AttributeName":"ipk","KeyType":"HASH"},{"AttributeName":"isk","KeyType":"RANGE"}]}]}`

// deployed is stand-ins for AWS. Its lines are "item NAME:TYPE VALUE ...", "object PATH CONTENT" and "message BODY".
func deployed(t *testing.T, lines []line) (*local.Data, func() []line) {
	var (
		objects sync.Map
		dynamo  = server.NewServer()
		data    = open(t, t.TempDir())
		jobs    = data.Platform.Table
	)
	ask := func(operation, body string) []byte {
		request, w := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("X-Amz-Target", "DynamoDB_20120810."+operation)
		if dynamo.ServeHTTP(w, request); w.Code != http.StatusOK {
			t.Fatalf("%s: %s", operation, w.Body)
		}
		return w.Body.Bytes()
	}
	ask("CreateTable", createTable)
	useAWS(&data.Platform, dynamo, &objects)
	for _, l := range lines {
		switch l[0] {
		case "item":
			ask("PutItem", `{"TableName":"stored","Item":`+itemJSON(t, l)+`}`)
		case "object":
			objects.Store(l[1], []byte(l[2]))
		case "message":
			must(t, data.Platform.Queue.Send(t.Context(), []byte(l[1]), 0))
		}
	}
	return data, func() (lines []line) {
		var scan struct{ Items []attributes }
		must(t, json.Unmarshal(ask("Scan", `{"TableName":"stored"}`), &scan))
		for _, item := range scan.Items {
			lines = append(lines, itemLine(t, item))
		}
		for path, content := range objects.Range {
			lines = append(lines, line{"object", path.(string), string(content.([]byte))})
		}
		for item, err := range jobs.Query(t.Context(), table.Query{Partition: "queue#pending"}) {
			must(t, err)
			lines = append(lines, line{"message", gatetest.Answer{Body: item.Data}.Get("body")})
		}
		slices.SortFunc(lines, slices.Compare)
		return lines
	}
}

func useAWS(platform *app.Platform, dynamo http.Handler, objects *sync.Map) {
	bucket := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			content, _ := io.ReadAll(r.Body)
			objects.Store(r.URL.Path, content)
		} else if content, ok := objects.Load(r.URL.Path); ok {
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content.([]byte)))
		} else {
			http.NotFound(w, r)
		}
	})
	endpoint, dummy := new("http://127.0.0.1"), credentials.NewStaticCredentialsProvider("test", "test", "")
	platform.MaxInline = 0
	platform.Table = dynamotable.New(dynamodb.New(dynamodb.Options{
		Region: "us-east-1", BaseEndpoint: endpoint, Credentials: dummy, HTTPClient: &http.Client{Transport: inProcess{dynamo}},
	}), "stored", time.Now)
	platform.Blobs = s3blob.New(s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: endpoint, Credentials: dummy, HTTPClient: &http.Client{Transport: inProcess{bucket}}, UsePathStyle: true,
	}), "stored", time.Now)
}

func itemJSON(t *testing.T, l line) string {
	item := attributes{}
	for pair := range slices.Chunk(l[1:], 2) {
		name, kind, _ := strings.Cut(pair[0], ":")
		if item[name] = map[string]string{kind: pair[1]}; kind == "B" {
			item[name][kind] = base64.StdEncoding.EncodeToString([]byte(pair[1]))
		}
	}
	text, err := json.Marshal(item)
	must(t, err)
	return string(text)
}

// itemLine puts the keys first.
func itemLine(t *testing.T, item attributes) line {
	l := line{"item", "pk:S", item["pk"]["S"], "sk:S", item["sk"]["S"]}
	for _, name := range slices.Sorted(maps.Keys(item)) {
		for kind, value := range item[name] {
			if kind == "B" {
				raw, err := base64.StdEncoding.DecodeString(value)
				must(t, err)
				value = string(raw)
			}
			if name != "pk" && name != "sk" {
				l = append(l, name+":"+kind, value)
			}
		}
	}
	return l
}
