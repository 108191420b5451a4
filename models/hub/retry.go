package hub

import (
	"context"
	"errors"
	"time"
)

const (
	maxAttempts = 5 // in a row that get no further
	longestWait = time.Minute
)

// firstWait doubles after each failure. Tests shorten it.
var firstWait = 250 * time.Millisecond

// A transientError is a failure that another attempt may not meet.
type transientError struct {
	error
	wait     time.Duration // the least that the server asked for
	advanced bool          // the attempt got further than any before it
}

func transient(err error) error { return &transientError{error: err} }

func (e *transientError) Unwrap() error { return e.error }

// retry calls attempt until it succeeds, fails for good or stops getting further.
func retry(ctx context.Context, attempt func() error) error {
	for failures := 0; ; {
		err := attempt()
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		failure, ok := errors.AsType[*transientError](err)
		if !ok {
			return err
		}
		if failure.advanced {
			failures = 0
		}
		wait := max(firstWait<<failures, failure.wait)
		if failures++; failures == maxAttempts || wait > longestWait {
			return failure.error
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
