package card

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/a2agate/a2agate/shared/internal/publish"
)

const (
	// retryAfter is the pause between attempts to sign.
	retryAfter  = 5 * time.Second
	signTimeout = 5 * time.Second
)

// Options are an [Attestor]'s surroundings. The zero value is the real clock
// and the default logger.
type Options struct {
	Now    func() time.Time
	Logger *slog.Logger
}

// An Attestor keeps one agent's signed cards fresh, and serves them as an
// [net/http.Handler]. It is safe for concurrent use and starts no goroutine.
type Attestor struct {
	sign    func(context.Context) (Signed, error)
	now     func() time.Time
	log     *slog.Logger
	current atomic.Pointer[edition]

	// turn is held while signing, and guards the fields below it.
	turn    chan struct{}
	retryAt time.Time
	failure error
}

// An edition is the outcome of one signing.
type edition struct {
	Signed
	card, wide *publish.Document
}

func (e *edition) valid(now time.Time) bool { return e != nil && now.Before(e.ExpiresAt) }

func (e *edition) fresh(now time.Time) bool {
	return e.valid(now) && e.ExpiresAt.Sub(now) >= e.ExpiresAt.Sub(e.IssuedAt)/5
}

// NewAttestor returns an Attestor that calls sign on first use, never twice at
// once, and again when less than a fifth of the cards' life is left. If sign
// fails, the previous cards are served while they are valid, so a check that
// must stop them at once belongs in front of the Attestor.
func NewAttestor(sign func(context.Context) (Signed, error), options Options) *Attestor {
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Attestor{sign: sign, now: options.Now, log: cmp.Or(options.Logger, slog.Default()), turn: make(chan struct{}, 1)}
}

// Cards returns cards that have not expired. Their bytes are shared: do not change them.
func (a *Attestor) Cards(ctx context.Context) (Signed, error) {
	e, err := a.edition(ctx)
	if err != nil {
		return Signed{}, err
	}
	return e.Signed, nil
}

func (a *Attestor) edition(ctx context.Context) (*edition, error) {
	switch e, now := a.current.Load(), a.now(); {
	case e.fresh(now):
		return e, nil
	case e.valid(now):
		select {
		case a.turn <- struct{}{}:
		default:
			return e, nil // another request is renewing it
		}
	default:
		select {
		case a.turn <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	defer func() { <-a.turn }()

	if now := a.now(); !a.current.Load().fresh(now) && !now.Before(a.retryAt) {
		a.renew(ctx)
	}
	if e := a.current.Load(); e.valid(a.now()) {
		return e, nil
	}
	return nil, cmp.Or(a.failure, errors.New("the signed card has expired"))
}

func (a *Attestor) renew(ctx context.Context) {
	// Other requests wait for this signing, so it goes on if its caller leaves.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), signTimeout)
	defer cancel()
	signed, err := a.sign(ctx)
	now := a.now()
	if err == nil && (len(signed.Card) == 0 || !now.Before(signed.ExpiresAt)) {
		err = errors.New("the newly signed card is empty or has already expired")
	}
	a.retryAt, a.failure = now.Add(retryAfter), err
	if err != nil {
		a.log.ErrorContext(ctx, "cannot sign the agent card", "error", err, "servingPrevious", a.current.Load().valid(now))
		return
	}
	a.current.Store(&edition{Signed: signed, card: publish.New(signed.Card), wide: publish.New(signed.Wide)})
}
