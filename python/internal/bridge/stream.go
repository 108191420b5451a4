package bridge

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A stream is long work on a goroutine of its own. Python waits for its values a
// moment at a time, so that it can raise KeyboardInterrupt, and cancels it by releasing it.
type stream struct {
	values chan any
	err    error // Set before values is closed.
	cancel context.CancelFunc
}

func (st *stream) Release() { st.cancel() }

var running atomic.Int64 // Streams whose work has not ended.

// start runs work, to which yield reports whether Python has taken a value.
func start(work func(ctx context.Context, yield func(any) bool) error) object {
	ctx, cancel := context.WithCancel(context.Background())
	st := &stream{values: make(chan any), cancel: cancel}
	running.Add(1)
	go func() {
		defer close(st.values)
		defer running.Add(-1)
		defer catch(&st.err)
		st.err = work(ctx, func(value any) bool {
			select {
			case st.values <- value:
				return true
			case <-ctx.Done():
				return false
			}
		})
	}()
	return object{st}
}

const patience = 50 * time.Millisecond

// next returns the stream's next value, or nil if none has come yet, and whether there may be more.
func next(s *ops.Scope, st *stream) (value any, open bool) {
	select {
	case value, open = <-st.values:
		if !open {
			s.Check(st.err)
		}
		if t, ok := value.(*tensor.Tensor); ok {
			s.Own(t, nil)
		}
		return value, open
	case <-time.After(patience):
		return nil, true
	}
}
