// Package history is the slot in which a tensor carries how it came about.
// Package tensor passes the slot on and reports what it derives; package ops
// fills it, and knows the derivatives.
package history

import "sync/atomic"

// A Record is the history of a tensor. It counts the slots and others that hold it.
type Record struct {
	// Keeper also has the methods by which package tensor reports to it.
	Keeper interface {
		// Free is called when the last hold has been dropped.
		Free()
	}
	holds atomic.Int64
}

// Hold keeps r until a matching [Record.Drop].
func (r *Record) Hold() { r.holds.Add(1) }

// Drop undoes one [Record.Hold].
func (r *Record) Drop() {
	if r.holds.Add(-1) == 0 {
		r.Keeper.Free()
	}
}

// A Slot holds a record, or at first none.
type Slot struct{ record atomic.Pointer[Record] }

// Load returns the record, or nil.
func (s *Slot) Load() *Record { return s.record.Load() }

// Set makes s hold r, which may be nil, in place of what it held.
func (s *Slot) Set(r *Record) {
	if r != nil {
		r.Hold()
	}
	if old := s.record.Swap(r); old != nil {
		old.Drop()
	}
}

// Slots are the two places where a tensor's record may be. Both are nil for a nil tensor.
type Slots struct {
	Handle *Slot
	// Storage speaks for the handles that have no record. It has one once a value
	// that needs a gradient has been written in place through any of them.
	Storage *Slot
	Bytes   int // The size of the storage.
	// Sole says that nothing but this handle can reach the storage.
	Sole bool
}

// Sealed is a tensor's slots as its exported method gives them, which only the project can open.
type Sealed struct{ slots Slots }

// Seal hides s.
func Seal(s Slots) Sealed { return Sealed{s} }

// Open undoes [Seal].
func Open(s Sealed) Slots { return s.slots }

// Load returns the record that applies, or nil.
func (s Slots) Load() *Record {
	if s.Handle == nil {
		return nil
	}
	if r := s.Handle.Load(); r != nil {
		return r
	}
	return s.Storage.Load()
}
