// Package fail ends a scope with an error that names the function which the user called.
package fail

import (
	"context"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor/driver"
)

// On ends s with err as a failure of op, unless err is nil.
func On(s *ops.Scope, op string, err error) { s.Check(driver.InOp(op, err)) }

// Value ends s because an argument is out of range, and says what to do next.
func Value(s *ops.Scope, op, next, format string, args ...any) {
	On(s, op, driver.Errorf(driver.ErrValue, format, args...).Check("%s", next))
}

// Shape is [Value] for sizes that do not fit.
func Shape(s *ops.Scope, op, next, format string, args ...any) {
	On(s, op, driver.Errorf(driver.ErrShape, format, args...).Check("%s", next))
}

// NotMidway calls f unless s has been cancelled, and lets it finish even if s then is.
func NotMidway(s *ops.Scope, op string, f func()) {
	if x, ctx := s.Exec(), s.Exec().Context; ctx != nil {
		On(s, op, ctx.Err())
		x.Context = context.WithoutCancel(ctx)
		defer func() { x.Context = ctx }()
	}
	f()
}
