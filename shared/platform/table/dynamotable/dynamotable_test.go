package dynamotable_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/dynamotest"
	"github.com/a2agate/a2agate/shared/platform/table/tabletest"
)

func TestContract(t *testing.T) {
	tabletest.Contract(t, func(t *testing.T, now func() time.Time) table.Table { return dynamotest.New(t, now) })
}

func TestExpiredItemsAreNotReadAFewAtATime(t *testing.T) {
	var requests atomic.Int64
	now := time.Now()
	items := dynamotest.New(t, func() time.Time { return now }, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			next.ServeHTTP(w, r)
		})
	})
	for n := range 40 {
		item := table.Item{Partition: "p", Sort: fmt.Sprint(100 + n), Format: 1}
		if n%39 != 0 {
			item.Expires = now.Add(time.Minute)
		}
		if _, err := items.Put(t.Context(), item); err != nil {
			t.Fatal(err)
		}
	}
	now = now.Add(time.Hour)
	requests.Store(0)
	found := 0
	for _, err := range items.Query(t.Context(), table.Query{Partition: "p", PageSize: 2}) {
		if found++; err != nil {
			t.Fatal(err)
		}
	}
	if found != 2 || requests.Load() > 2 {
		t.Errorf("%d requests found %d items", requests.Load(), found)
	}
}

func TestRetriedWritesNeverReportAFalseConflict(t *testing.T) {
	var loseReply, throttle atomic.Bool
	items := dynamotest.New(t, time.Now, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case loseReply.Swap(false):
				next.ServeHTTP(httptest.NewRecorder(), r)
				http.Error(w, "{}", http.StatusInternalServerError)
			case throttle.Swap(false):
				http.Error(w, `{"__type":"ThrottlingException"}`, http.StatusBadRequest)
			default:
				next.ServeHTTP(w, r)
			}
		})
	})
	item := table.Item{Partition: "p", Sort: "s", Format: 1}
	for range 2 {
		loseReply.Store(true)
		var err error
		if item.Version, err = items.Put(t.Context(), item); err != nil {
			t.Fatalf("Put whose first reply was lost: %v", err)
		}
	}
	throttle.Store(true)
	if err := items.Delete(t.Context(), item.Key, table.Absent); !errors.Is(err, table.ErrConflict) {
		t.Errorf("throttled, then refused: %v, want a conflict", err)
	}
	loseReply.Store(true)
	if err := items.Delete(t.Context(), item.Key, item.Version); err == nil || errors.Is(err, table.ErrConflict) {
		t.Errorf("applied, then refused: %v, want an unknown outcome", err)
	}
}
