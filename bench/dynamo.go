package main

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/memtable"
	"github.com/a2agate/a2agate/shared/platform/table/tabletest"
)

// A dynamo answers the DynamoDB calls that the rivals make, and refuses others.
// It parses no expression: a conditional write wants the version :old if it gives
// one, and otherwise no item. Nothing expires within a run.
type dynamo struct {
	meter *tabletest.Meter
	mu    sync.Mutex
	// stored has the items as they were sent. The meter's table orders and prices them.
	stored map[table.Key]attributes
}

func newDynamo() *dynamo {
	return &dynamo{meter: &tabletest.Meter{Table: memtable.New(time.Now)}, stored: map[table.Key]attributes{}}
}

type attributes map[string]struct {
	S string `json:",omitempty"`
	N string `json:",omitempty"`
	B []byte `json:",omitempty"`
}

func (a attributes) key() table.Key { return table.Key{Partition: a["pk"].S, Sort: a["sk"].S} }

type dynamoRequest struct {
	Key, Item, ExclusiveStartKey, ExpressionAttributeValues attributes
	RequestItems                                            map[string]struct{ Keys []attributes }
	ConditionExpression, IndexName, Select                  string
	ScanIndexForward                                        bool
	Limit                                                   int
}

type dynamoAnswer struct {
	Item, LastEvaluatedKey attributes              `json:",omitempty"`
	Items                  []attributes            `json:",omitempty"`
	Count                  int                     `json:",omitzero"`
	Responses              map[string][]attributes `json:",omitempty"`
}

func (d *dynamo) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var in dynamoRequest
	var out dynamoAnswer
	err := json.UnmarshalRead(r.Body, &in)
	if err == nil {
		out, err = d.answer(r.Context(), strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "DynamoDB_20120810."), in)
	}
	if err == nil {
		_ = json.MarshalWrite(w, out)
		return
	}
	kind := "ValidationException"
	if errors.Is(err, table.ErrConflict) {
		kind = "ConditionalCheckFailedException"
	}
	w.WriteHeader(http.StatusBadRequest)
	fmt.Fprintf(w, `{"__type":%q,"message":%q}`, kind, err)
}

func (d *dynamo) answer(ctx context.Context, operation string, in dynamoRequest) (out dynamoAnswer, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch operation {
	case "GetItem":
		out.Item, err = d.get(ctx, in.Key)
	case "BatchGetItem":
		out.Responses = map[string][]attributes{}
		for name, wanted := range in.RequestItems {
			for _, key := range wanted.Keys {
				item, err := d.get(ctx, key)
				if err != nil {
					return out, err
				}
				if item != nil {
					out.Responses[name] = append(out.Responses[name], item)
				}
			}
		}
	case "PutItem":
		err = d.put(ctx, in)
	case "Query":
		return d.query(ctx, in)
	default:
		err = fmt.Errorf("the stand-in does not do this %s", operation)
	}
	return out, err
}

func (d *dynamo) get(ctx context.Context, key attributes) (attributes, error) {
	if _, err := d.meter.Get(ctx, key.key()); !errors.Is(err, table.ErrNotFound) {
		return d.stored[key.key()], err
	}
	return nil, nil
}

func (d *dynamo) put(ctx context.Context, in dynamoRequest) error {
	a := in.Item
	item := table.Item{
		Key: a.key(), Version: table.AnyVersion, Format: 1, Data: a["data"].B,
		Index: table.Key{Partition: a["ipk"].S, Sort: a["isk"].S}, Summary: a["sum"].B,
	}
	if seconds, err := strconv.ParseInt(a["ttl"].N, 10, 64); err == nil {
		item.Expires = time.Unix(seconds, 0)
	}
	if in.ConditionExpression != "" && d.stored[item.Key]["ver"].N != in.ExpressionAttributeValues[":old"].N {
		item.Version = table.NewVersion() // A failed write is paid for too.
	}
	_, err := d.meter.Put(ctx, item)
	if err == nil {
		d.stored[item.Key] = a
	}
	return err
}

func (d *dynamo) query(ctx context.Context, in dynamoRequest) (out dynamoAnswer, _ error) {
	bounds, size := in.ExpressionAttributeValues, 0
	query := table.Query{Partition: bounds[":partition"].S, From: bounds[":low"].S, Before: bounds[":high"].S, PageSize: in.Limit}
	query.Descending, query.Index = !in.ScanIndexForward, in.IndexName != ""
	last := in.ExclusiveStartKey["sk"].S
	if query.Index {
		last = in.ExclusiveStartKey["isk"].S
	}
	if last != "" && query.Descending {
		query.Before = last
	} else if last != "" {
		query.From = last + "\x00"
	}
	for item, err := range d.meter.Query(ctx, query) {
		if err != nil {
			return out, err
		}
		a := maps.Clone(d.stored[item.Key])
		if query.Index {
			delete(a, "data")
			delete(a, "ver")
		}
		if out.Count++; in.Select != "COUNT" {
			out.Items = append(out.Items, a)
		}
		if size += item.Size(); out.Count == in.Limit || size >= 1<<20 {
			out.LastEvaluatedKey = attributes{"pk": a["pk"], "sk": a["sk"]}
			if query.Index {
				out.LastEvaluatedKey["ipk"], out.LastEvaluatedKey["isk"] = a["ipk"], a["isk"]
			}
			break
		}
	}
	return out, nil
}
