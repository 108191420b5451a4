package tensor

import (
	"maps"
	"slices"
	"sync"

	"github.com/ingot/ingot/tensor/driver"
)

// A Parameter is one logical weight with any number of storage variants: its
// value on other devices, in other dtypes or in packed forms. Every handle that
// it returns has its ID. It is safe for concurrent use.
//
// A parameter made of a leaf (see ops.Leaf) is trainable: its value stands for
// that leaf, and gradients reach it through its variants.
type Parameter struct {
	value    *Tensor
	mu       sync.Mutex
	variants map[string]*variant
}

type variant struct {
	mu     sync.Mutex // Held while building, so that one goroutine does it.
	tensor *Tensor
	// The versions of the parameter's value and of tensor when it was built.
	source, own uint64
}

// NewParameter returns a parameter, with a new ID, that shares value's storage.
func NewParameter(value *Tensor) (*Parameter, error) {
	if err := value.pin(); err != nil {
		return nil, driver.InOp("tensor.NewParameter", err)
	}
	return &Parameter{value: value.handle(newID(), value.layout), variants: map[string]*variant{}}, nil
}

func (p *Parameter) held() *Tensor {
	if p == nil {
		return nil
	}
	return p.value
}

// ID returns p's identity.
func (p *Parameter) ID() ID { return p.held().ID() }

// Data returns a handle to p's own storage. Writing to it in place updates p.
func (p *Parameter) Data() (*Tensor, error) {
	t, err := p.held().Share()
	return t, driver.InOp("tensor.Parameter.Data", err)
}

// On returns p's variant on device d.
func (p *Parameter) On(d Device) (*Tensor, error) {
	t, err := p.Variant("device "+d.String(), func(value *Tensor) (*Tensor, error) { return Transfer(value, d) })
	return t, driver.InOp("tensor.Parameter.On", err)
}

// Variant returns a handle to the variant with the given key. Build makes it
// from p's value when it is first asked for, and again after either has been
// written; p takes over the handle that build returns. For a gradient to pass,
// build must record it; one made under NoGrad fails the backward pass.
//
// If the value is an unchanged mapping of a file, its pages then go back to the
// system, so that a packed weight does not take memory twice.
func (p *Parameter) Variant(key string, build func(value *Tensor) (*Tensor, error)) (*Tensor, error) {
	t, err := p.variant(key, build)
	return t, driver.InOp("tensor.Parameter.Variant", err)
}

func (p *Parameter) variant(key string, build func(*Tensor) (*Tensor, error)) (*Tensor, error) {
	value, err := p.held().Share()
	if err != nil {
		return nil, err
	}
	defer value.Release()
	if build == nil {
		return nil, driver.Errorf(ErrValue, "variant %q has no build function", key).Check("pass one")
	}
	p.mu.Lock()
	v := p.variants[key]
	if v == nil {
		v = new(variant)
		p.variants[key] = v
	}
	p.mu.Unlock()

	v.mu.Lock()
	defer v.mu.Unlock()
	if err := p.value.Err(); err != nil { // Release may have passed this variant already.
		return nil, err
	}
	if version := value.Version(); v.tensor.Err() != nil || v.source != version || v.own != v.tensor.Version() {
		v.tensor.Release()
		built, err := build(value)
		if err == nil {
			err = built.pin()
		}
		if err != nil {
			return nil, err
		}
		v.tensor, v.source, v.own = built.handle(p.ID(), built.layout), version, built.Version()
		if r := value.record(); r != nil && built.record() == nil {
			keeperOf(r).Computed("tensor.Parameter.Variant", []*Tensor{v.tensor}, []*Tensor{value})
		}
		if !built.SharesStorage(value) {
			value.storage.evict()
		}
		built.Release()
	}
	return v.tensor.Share()
}

// evict gives back the pages of a mapped file that has not been written.
func (s *storage) evict() {
	if mapping, ok := s.currentBuffer().(interface{ Evict() }); ok && s.version.Load() == 0 {
		mapping.Evict()
	}
}

// Release gives up p's value and variants. Handles already returned stay valid.
func (p *Parameter) Release() {
	if p.held() == nil {
		return
	}
	p.value.Release()
	p.mu.Lock()
	variants := slices.Collect(maps.Values(p.variants))
	p.mu.Unlock()
	for _, v := range variants {
		v.mu.Lock()
		v.tensor.Release()
		v.mu.Unlock()
	}
}
