package bridge

import (
	"sync"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Handle is Python's name for a Go value. None is given out twice, and none is all zeros.
type Handle [8]byte

// An object is a result that Python is to hold by a handle.
type object struct{ value any }

var held struct {
	sync.Mutex
	last   uint64
	values map[Handle]any
}

func hold(value any) (h Handle) {
	held.Lock()
	defer held.Unlock()
	if held.values == nil {
		held.values = map[Handle]any{}
	}
	held.last++
	le.PutUint64(h[:], held.last)
	held.values[h] = value
	return h
}

func lookUp(h Handle) (any, error) {
	held.Lock()
	defer held.Unlock()
	if value, ok := held.values[h]; ok {
		return value, nil
	}
	return nil, driver.Errorf(tensor.ErrMemory, "an object was used after its finalizer had run").Because(tensor.ErrReleased).
		Check("look for a __del__ method that uses it")
}

func handleCount() int {
	held.Lock()
	defer held.Unlock()
	return len(held.values)
}

// Release ends a handle, if h is one, and releases its value. It returns the
// token of some borrowed memory that is no longer in use, or 0 if there is none left.
func Release(h Handle) (token int64) {
	held.Lock()
	value := held.values[h]
	delete(held.values, h)
	held.Unlock()
	if r, ok := value.(interface{ Release() }); ok {
		r.Release()
	}
	return returned.take()
}
