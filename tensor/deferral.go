package tensor

import (
	"slices"

	"github.com/ingot/ingot/tensor/driver"
)

// A deferral is the recorded work that concerns some storage. It is replaced, never changed.
type deferral struct {
	promise  Promise // Nil if the storage has its buffer.
	watchers []Watcher
}

func (s *storage) promise() Promise {
	if d := s.deferral.Load(); d != nil {
		return d.promise
	}
	return nil
}

// unborn stands for the buffer of a promise.
type unborn storage

func (*unborn) Free() {}

// currentBuffer may be called while another goroutine fulfils the promise.
func (s *storage) currentBuffer() driver.Buffer {
	if s.promise() != nil {
		return (*unborn)(s)
	}
	return s.buffer
}

// A Storage is the memory behind a tensor and its views, as package graph sees it.
type Storage storage

// Storage returns t's, or nil for a nil tensor.
func (t *Tensor) Storage() *Storage { return (*Storage)(t.orNone().storage) }

// Device returns where s is.
func (s *Storage) Device() Device { return s.device.name }

// Size returns the bytes in s.
func (s *Storage) Size() int { return s.size }

// Buffer returns the memory of s, which is of no use while s is a promise.
func (s *Storage) Buffer() driver.Buffer { return (*storage)(s).currentBuffer() }

// Promise returns what stands for the elements of s, or nil if they exist.
func (s *Storage) Promise() Promise { return (*storage)(s).promise() }

// Retain keeps s until Release. It reports false if s has been freed, or its device closed.
func (s *Storage) Retain() bool { return !s.device.closed.Load() && (*storage)(s).retain() }

// Release undoes one Retain.
func (s *Storage) Release() { (*storage)(s).drop() }

// Sole reports whether s is known to have just one reference.
func (s *Storage) Sole() bool { return !s.inline && s.refs.Load() == 0 }

// Newer reports whether s is known to have been allocated after the tensor with that ID was made.
func (s *Storage) Newer(than ID) bool { return s.first > than }

// View turns one Retain into a handle.
func (s *Storage) View(dtype DType, layout driver.Layout) *Tensor {
	return (&Tensor{storage: (*storage)(s), dtype: dtype}).handle(newID(), layout)
}

// Fulfill gives a promise its elements, in a buffer that s takes over.
func (s *Storage) Fulfill(b driver.Buffer) {
	s.buffer = b
	s.change(func(d *deferral) { d.promise = nil })
}

// Watch makes w hear of the uses of s, until Unwatch.
func (s *Storage) Watch(w Watcher) {
	s.change(func(d *deferral) { d.watchers = append(d.watchers, w) })
}

// Unwatch undoes Watch.
func (s *Storage) Unwatch(w Watcher) {
	s.change(func(d *deferral) {
		d.watchers = slices.DeleteFunc(d.watchers, func(other Watcher) bool { return other == w })
	})
}

func (s *Storage) change(edit func(*deferral)) {
	for {
		old, d := s.deferral.Load(), new(deferral)
		if old != nil {
			d.promise, d.watchers = old.promise, slices.Clone(old.watchers)
		}
		if edit(d); d.promise == nil && len(d.watchers) == 0 {
			d = nil
		}
		if s.deferral.CompareAndSwap(old, d) {
			return
		}
	}
}

// Prepare readies s for a use that is not recorded, and raises its version if that is a write.
func (s *Storage) Prepare(x *Exec, writes bool) error {
	err := (*storage)(s).touch(x.orEager(), writes)
	if writes && err == nil {
		s.version.Add(1)
	}
	return err
}

// touch computes s if it is a promise, and then tells its watchers.
func (s *storage) touch(x *Exec, writes bool) error {
	if s.deferral.Load() == nil {
		return nil
	}
	x = x.under(nil)
	if p := s.promise(); p != nil {
		if err := p.Settle(x, (*Storage)(s)); err != nil {
			return err
		}
	}
	if d := s.deferral.Load(); d != nil {
		for _, w := range d.watchers {
			if err := w.Touching(x, (*Storage)(s), writes); err != nil {
				return err
			}
		}
	}
	return nil
}
