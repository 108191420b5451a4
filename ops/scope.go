package ops

import (
	"context"
	"sync"

	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Scope runs operations for the function given to [Run]. It owns every tensor
// that its methods return, and the first one that fails ends that function.
//
// A Scope serves the goroutine that called Run, until Run returns. Other
// goroutines call Run themselves.
type Scope struct {
	exec  tensor.Exec
	owned []*tensor.Tensor // Released when the scope ends; nil where one was kept.
	kept  []*tensor.Tensor // Released only if it fails.
	last  int              // Where in owned a tensor was last disowned.
	outer string           // The operation that [Scope.compose] is running, if any.

	anomalies bool           // See [DetectAnomalies].
	doomed    *tensor.Tensor // What the operation being recorded is about to overwrite.
	segment   *segment       // The [Scope.Checkpoint] that is running for the first time,
	replay    *replay        // or again.
}

// An Option changes how a [Scope] runs its operations.
type Option func(*Scope)

// Strict makes any host fallback or layout copy an error that matches
// [tensor.ErrStrict] and names the line that caused it.
func Strict() Option { return func(s *Scope) { s.exec.Strict = true } }

// Reference makes operations on the CPU run their plain references, which are
// slow, and are what every kernel is judged by.
func Reference() Option { return func(s *Scope) { s.exec.Reference = true } }

// Count adds the scope's operations, transfers, fallbacks, layout copies and so on to c.
// A scope has one set of counters, so the last Count wins.
func Count(c *profile.Counters) Option { return func(s *Scope) { s.exec.Counters = c } }

// Profile records in t when the scope's work ran, on the host and on the device.
func Profile(t *profile.Trace) Option { return func(s *Scope) { s.exec.Profile = t } }

// NoGrad makes the scope record nothing for gradients, as in [Scope.NoGrad].
func NoGrad() Option { return func(s *Scope) { s.exec.NoGrad = true } }

// DetectAnomalies makes a backward pass fail at the first operation whose gradient holds NaN
// or an infinity. If that operation ran under this option too, the error names the line
// that called it. It is for debugging: the host waits for every gradient.
func DetectAnomalies() Option { return func(s *Scope) { s.anomalies = true } }

// OnStream sends the work for a stream's device to that stream.
func OnStream(stream *tensor.Stream) Option { return func(s *Scope) { s.exec.Stream = stream } }

// Run calls f and returns its error, or that of the first operation that failed
// in it. It then releases the tensors that the scope made, except those passed
// to [Scope.Keep]; after an error it releases those too. Cancelling ctx fails
// the next operation.
func Run(ctx context.Context, f func(*Scope) error, options ...Option) (err error) {
	if f == nil {
		return driver.InOp("ops.Run", driver.Errorf(tensor.ErrValue, "the function is nil").Check("pass one"))
	}
	s := &Scope{exec: tensor.Exec{Context: ctx}}
	for _, option := range options {
		if option != nil {
			option(s)
		}
	}
	returned := false
	defer func() { s.settle(recover(), returned, &err) }()
	err = f(s)
	returned = true
	return err
}

// Keep returns a handle to t that outlives the scope, and that the caller must
// release. It is t itself if the scope owns t.
func (s *Scope) Keep(t *tensor.Tensor) *tensor.Tensor {
	if !s.disown(t, 0) {
		var err error
		t, err = t.Share()
		s.check("ops.Keep", err)
	}
	s.kept = append(s.kept, t)
	return t
}

func (s *Scope) keepIfAny(t *tensor.Tensor) *tensor.Tensor {
	if t == nil {
		return nil
	}
	return s.Keep(t)
}

func (s *Scope) keepAll(list []*tensor.Tensor) []*tensor.Tensor {
	kept := make([]*tensor.Tensor, len(list))
	for i, t := range list {
		kept[i] = s.keepIfAny(t)
	}
	return kept
}

// Block calls f, and releases at once all that it made but its result. Around
// each layer of a model, it keeps the peak memory to that of one layer.
func (s *Scope) Block(f func() *tensor.Tensor) *tensor.Tensor {
	if f == nil {
		s.check("ops.Block", driver.Errorf(tensor.ErrValue, "the function is nil").Check("pass one"))
	}
	mark := len(s.owned)
	result := f()
	madeHere := s.disown(result, mark)
	s.releaseFrom(mark)
	if madeHere {
		s.owned = append(s.owned, result)
	}
	return result
}

// NoGrad calls f without recording: its results, views too, need no gradient,
// nothing is saved for a backward pass, and leaves may be written in place.
func (s *Scope) NoGrad(f func()) { s.inMode("ops.NoGrad", true, f) }

// EnableGrad calls f with recording on, as it is by default.
func (s *Scope) EnableGrad(f func()) { s.inMode("ops.EnableGrad", false, f) }

func (s *Scope) inMode(op string, noGrad bool, f func()) {
	if f == nil {
		s.check(op, driver.Errorf(tensor.ErrValue, "the function is nil").Check("pass one"))
	}
	defer func(before bool) { s.exec.NoGrad = before }(s.exec.NoGrad)
	s.exec.NoGrad = noGrad
	f()
}

// compose is Block for an operation that is made of others. Their failures are reported as its own.
func (s *Scope) compose(op string, f func() *tensor.Tensor) *tensor.Tensor {
	if s.outer == "" {
		s.outer = op
		defer func() { s.outer = "" }()
	}
	return s.Block(f)
}

// Own takes over the results of any function that returns a tensor and an error:
//
//	ids := s.Own(tensor.Upload(s.Exec(), device, tokens, len(tokens)))
func (s *Scope) Own(t *tensor.Tensor, err error) *tensor.Tensor {
	s.owned = append(s.owned, t)
	s.Check(err)
	return t
}

// Check ends the scope with err, unless err is nil.
func (s *Scope) Check(err error) {
	if err != nil {
		s.fail(err)
	}
}

func (s *Scope) fail(err error) {
	if _, renamable := err.(*tensor.Error); renamable && s.outer != "" {
		err = driver.InOp(s.outer, err)
	}
	panic(failure{s, err})
}

// Exec returns the scope's settings, for package tensor's functions that take them:
//
//	y := s.Own(tensor.Dispatch1(s.Exec(), myOp, x))
func (s *Scope) Exec() *tensor.Exec { return &s.exec }

// A failure is the panic that unwinds to the Run of its scope.
type failure struct {
	scope *Scope
	err   error
}

// Error is seen only if there is no such Run on the goroutine's stack.
func (f failure) Error() string {
	return "ops: a Scope was used outside its Run, or from another goroutine, and failed: " + f.err.Error()
}

// settle ends the scope. It turns the scope's own failure into *err, and lets any other panic go on.
func (s *Scope) settle(recovered any, returned bool, err *error) {
	if f, ok := recovered.(failure); ok && f.scope == s {
		recovered, *err = nil, f.err
	}
	s.releaseFrom(0)
	for i, t := range s.kept {
		if !returned || *err != nil {
			t.Release()
		}
		s.kept[i] = nil
	}
	s.kept = s.kept[:0]
	if recovered != nil {
		panic(recovered)
	}
}

// disown reports whether the scope has owned t since mark, and stops doing so.
func (s *Scope) disown(t *tensor.Tensor, mark int) bool {
	take := func(i int) bool {
		if i < mark || i >= len(s.owned) || s.owned[i] != t {
			return false
		}
		s.owned[i], s.last = nil, i
		return true
	}
	// Looking beside the last one first, a long list is kept in linear time, from either end.
	found := t != nil && (take(s.last+1) || take(s.last-1))
	for i := len(s.owned) - 1; i >= mark && t != nil && !found; i-- {
		found = take(i)
	}
	return found
}

func (s *Scope) releaseFrom(mark int) {
	// Newest first, which leaves the allocator's free lists as the work found them.
	for i := len(s.owned) - 1; i >= mark; i-- {
		s.owned[i].Release()
		s.owned[i] = nil
	}
	s.owned = s.owned[:mark]
}

// The generated functions each run one method in a scope that nobody else sees.
var shortScopes = sync.Pool{New: func() any { return new(Scope) }}

func begin() *Scope { return shortScopes.Get().(*Scope) }

// end must be deferred directly, so that it can recover.
func (s *Scope) end(err *error) {
	recovered := recover()
	s.settle(recovered, recovered == nil, err)
	shortScopes.Put(s)
}
