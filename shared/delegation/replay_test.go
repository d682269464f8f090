package delegation_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/delegation"
	"github.com/a2agate/a2agate/shared/platform/table/dynamotest"
)

func TestATokenIsUsedOnce(t *testing.T) {
	for name, open := range map[string]func(*testing.T, func() time.Time) delegation.ReplayGuard{
		"memory": func(_ *testing.T, now func() time.Time) delegation.ReplayGuard {
			return delegation.NewMemoryGuard(10, now)
		},
		"DynamoDB": func(t *testing.T, now func() time.Time) delegation.ReplayGuard {
			return delegation.NewTableGuard(dynamotest.New(t, now))
		},
	} {
		t.Run(name, func(t *testing.T) {
			var elapsed atomic.Int64
			options := trusting(edSet(1))
			options.Now = func() time.Time { return start().Add(time.Duration(elapsed.Load()) * time.Second) }
			options.Replay = open(t, options.Now)
			verify := func(audience string) error {
				_, err := must(delegation.NewVerifier(options)).Verify(t.Context(), mint(header, payload), audience)
				return err
			}
			if got := reasonOf(t, verify("elsewhere")); got != delegation.WrongAudience {
				t.Fatalf("got %q; a refusal must not use the token up", got)
			}

			var group sync.WaitGroup
			outcomes := make([]error, 16)
			for i := range outcomes {
				group.Go(func() { outcomes[i] = verify(audience) })
			}
			group.Wait()
			counts := map[delegation.Reason]int{}
			for _, err := range outcomes {
				counts[reasonOf(t, err)]++
			}
			if counts[""] != 1 || counts[delegation.Replayed] != 15 {
				t.Errorf("outcomes of a race: %v", counts)
			}

			elapsed.Store(329)
			if got := reasonOf(t, verify(audience)); got != delegation.Replayed {
				t.Errorf("in the token's last second: %q", got)
			}
			use := func(issuer, id string) bool {
				return must(options.Replay.Use(t.Context(), issuer, id, start().Add(time.Hour)))
			}
			if !use(issuer+"t", "1") || !use("other", "t1") {
				t.Error("another issuer's id counted as used")
			}
			if elapsed.Store(360); !use(issuer, "t1") {
				t.Error("an expired id was kept")
			}
		})
	}
}

func TestAFullGuardAdmitsNobodyUntilIDsExpire(t *testing.T) {
	now := start()
	options := trusting(edSet(1))
	options.Replay = delegation.NewMemoryGuard(1, func() time.Time { return now })
	must(options.Replay.Use(t.Context(), issuer, "earlier", now.Add(time.Minute)))
	verifier := must(delegation.NewVerifier(options))
	got, err := verifier.Verify(t.Context(), mint(header, payload), audience)
	if _, refusal := errors.AsType[*delegation.Error](err); got != nil || err == nil || refusal {
		t.Errorf("got %v, %v; want the guard's failure", got, err)
	}
	now = now.Add(time.Minute)
	if _, err := verifier.Verify(t.Context(), mint(header, payload), audience); err != nil {
		t.Error(err)
	}
}
