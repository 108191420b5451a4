// Package kv is the key-value cache of a transformer decoder: what each layer
// computed for earlier positions, so that a new token costs one position's work.
package kv

import (
	"fmt"
	"math"
	"slices"

	"github.com/ingot/ingot/internal/hostmem"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Size is the dimensions of a [Cache].
type Size struct {
	Layers, Heads, HeadSize int
	Slots                   int // Sequences held at once.
	Positions               int // In each slot.
}

// A Cache holds keys and values in memory allocated ahead. It does not remember
// how full its slots are: each [Row] says where it starts. It serves one
// goroutine at a time.
type Cache struct {
	size Size
	// devices are distinct: the one to which steps are uploaded, and then any others that have layers.
	devices []tensor.Device
	// Each is [heads, slots·positions, head size], so that one index names a
	// slot and a position, and a head's keys are adjacent.
	keys, values []*tensor.Tensor
}

// NewCache allocates a cache on a device or, if layers has a device for each layer,
// on those. A step's Tokens and Positions are on device in either case.
func NewCache(device tensor.Device, dtype tensor.DType, size Size, layers ...tensor.Device) (*Cache, error) {
	if len(layers) != 0 && len(layers) != size.Layers {
		return nil, fmt.Errorf("kv.NewCache: %w: %d devices for %d layers; give one for each", tensor.ErrShape, len(layers), size.Layers)
	}
	if min(size.Layers, size.Heads, size.HeadSize, size.Slots, size.Positions) < 1 || size.Slots > math.MaxInt32/size.Positions {
		return nil, fmt.Errorf("kv.NewCache: %w: %+v: every size must be at least 1, and slots × positions below 2³¹", tensor.ErrShape, size)
	}
	c := &Cache{size: size, devices: []tensor.Device{device}}
	for layer := range size.Layers {
		if len(layers) != 0 {
			device = layers[layer]
		}
		if !slices.Contains(c.devices, device) {
			c.devices = append(c.devices, device)
		}
		for _, list := range []*[]*tensor.Tensor{&c.keys, &c.values} {
			t, err := allocate(device, dtype, size.Heads, size.Slots*size.Positions, size.HeadSize)
			if err != nil {
				c.Release()
				return nil, fmt.Errorf("allocating a KV cache for %d positions: %w", size.Slots*size.Positions, err)
			}
			*list = append(*list, t)
		}
	}
	return c, nil
}

// allocate leaves the CPU's memory untouched: a position is written before it is read, and until then takes none.
func allocate(device tensor.Device, dtype tensor.DType, shape ...int) (*tensor.Tensor, error) {
	if device != tensor.CPU {
		return tensor.Zeros(device, dtype, shape...)
	}
	t, err := tensor.Empty(device, dtype, shape...)
	if err == nil {
		hostmem.AdviseSparse(t.Storage().Buffer().(driver.HostBuffer).Bytes())
	}
	return t, err
}

// Size returns the cache's dimensions.
func (c *Cache) Size() Size {
	if c == nil {
		return Size{}
	}
	return c.size
}

// Grow moves the cache's contents to new tensors with that many positions in each
// slot. Steps and skeletons that were made before must not be used again.
func (c *Cache) Grow(s *ops.Scope, positions int) {
	size := c.Size()
	if size.Positions == 0 || positions < size.Positions {
		s.Check(fmt.Errorf("kv.Grow: %w: from %d positions to %d; give a cache from NewCache at least as many as it has", tensor.ErrShape, size.Positions, positions))
	}
	size.Positions = positions
	var layers []tensor.Device
	for _, keys := range c.keys {
		layers = append(layers, keys.Device())
	}
	other, err := NewCache(c.devices[0], c.keys[0].DType(), size, layers...)
	s.Check(err)
	defer other.Release()
	to := slices.Concat(other.keys, other.values)
	for i, from := range slices.Concat(c.keys, c.values) {
		s.CopyInto(s.Narrow(other.bySlot(s, to[i]), 2, 0, c.size.Positions), c.bySlot(s, from))
	}
	*c, *other = *other, *c
}

// bySlot views keys or values as [slots, heads, positions, head size].
func (c *Cache) bySlot(s *ops.Scope, t *tensor.Tensor) *tensor.Tensor {
	return s.Transpose(s.View(t, c.size.Heads, c.size.Slots, c.size.Positions, c.size.HeadSize), 0, 1)
}

// Release frees the cache.
func (c *Cache) Release() {
	if c == nil {
		return
	}
	for _, t := range slices.Concat(c.keys, c.values) {
		t.Release()
	}
}
