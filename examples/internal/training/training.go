// Package training has what the training examples share: the frame of a command, and a progress line.
package training

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// Main parses the flags, of which the named one is required, and calls run in a scope that Ctrl-C ends.
func Main(required string, run func(*ops.Scope) error) {
	if flag.Parse(); flag.NArg() > 0 || flag.Lookup(required).Value.String() == "" {
		fmt.Fprintf(os.Stderr, "give --%s, and no argument but flags\n", required)
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := ops.Run(ctx, run)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// A Progress is a line on standard error: kept up to date on a terminal, and otherwise repeated now and then.
type Progress struct {
	first, total int
	start, shown time.Time
	terminal     bool
}

// NewProgress starts timing a run that has taken first of its steps.
func NewProgress(first, total int) *Progress {
	info, err := os.Stderr.Stat()
	return &Progress{first: first, total: total, start: time.Now(), terminal: err == nil && info.Mode()&os.ModeCharDevice != 0}
}

// Show reports a finished step. It reads the loss, which waits for the device, only if a line is due.
func (p *Progress) Show(s *ops.Scope, step int, loss *tensor.Tensor) {
	interval, format := 5*time.Second, "%s\n"
	if p.terminal {
		interval, format = 200*time.Millisecond, "\r%-70s"
	}
	if time.Since(p.shown) < interval {
		return
	}
	value, err := tensor.Item[float32](loss)
	s.Check(err)
	p.shown = time.Now()
	each := time.Since(p.start) / time.Duration(max(step-p.first, 1))
	left := each * time.Duration(p.total-step)
	fmt.Fprintf(os.Stderr, format, fmt.Sprintf("step %d/%d  loss %.4f  %v a step  %v left", step, p.total, value, each.Round(100*time.Microsecond), left.Round(time.Second)))
}

// Clear makes room for a line of results.
func (p *Progress) Clear() {
	if p.terminal {
		fmt.Fprintf(os.Stderr, "\r%70s\r", "")
	}
}
