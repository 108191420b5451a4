package selection

import (
	"context"
	"errors"
	"time"

	"github.com/ingot/ingot/qualification/internal/child"
)

// childMemory stops a driver that allocates without end. A sound one stays under a quarter of it.
const childMemory = 8 << 30

// A job is a function that touches a driver, and so runs in a child if it can.
type job[Request, Answer any] struct {
	here  func(context.Context, Request) Answer
	apart child.Job[Request, Answer]
}

func define[Request, Answer any](kind string, f func(context.Context, Request) Answer) job[Request, Answer] {
	return job[Request, Answer]{f, child.Define(kind, func(ctx context.Context, r Request, send func(Answer)) error {
		send(f(ctx, r))
		return nil
	})}
}

// run returns the answer, or what became of a child that gave none. One that has
// answered is ended at once, since drivers also crash and hang on the way out.
func (j job[Request, Answer]) run(ctx context.Context, r Request, limit time.Duration) (none Answer, _ Problem) {
	if !child.Available() {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return j.here(ctx, r), Problem{}
	}
	process, err := j.apart.Start(r, childMemory)
	if err != nil {
		return none, Problem{Cause: Unavailable, Reason: err.Error()}
	}
	defer process.Close()
	answer, err := process.Next(ctx, limit)
	cause := Unavailable
	switch {
	case err == nil:
		return answer, Problem{}
	case errors.Is(err, child.ErrHang):
		cause = Hang
	case child.Died(err):
		cause = Crash
	}
	return none, Problem{cause, err.Error(), process.Log()}
}
