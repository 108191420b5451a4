package tensor

import (
	"errors"

	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor/driver"
)

// To returns t on device d. If it is there already, that is a [Tensor.Share].
// A tensor that fills its memory, such as a transposed one, keeps its strides;
// any other goes through [Tensor.Contiguous] first. One side must be the CPU:
// between two GPUs, use [Transfer].
func (t *Tensor) To(d Device) (*Tensor, error) { return eager.To(t, d) }

// To is [Tensor.To] under x.
func (x *Exec) To(t *Tensor, d Device) (*Tensor, error) {
	if from := t.Device(); from != d && from != CPU && d != CPU {
		return nil, driver.InOp("tensor.To", driver.Errorf(ErrDevice, "%v to %v is a move between two GPUs", from, d).
			Check("ask for that with tensor.Transfer"))
	}
	moved, err := x.Transfer(t, d)
	return moved, driver.InOp("tensor.To", err)
}

// Transfer is [Tensor.To] between any two devices. It copies directly where the
// backend can, and otherwise by way of the host.
func Transfer(t *Tensor, d Device) (*Tensor, error) { return eager.Transfer(t, d) }

// Transfer is [Transfer] under x.
func (x *Exec) Transfer(t *Tensor, d Device) (*Tensor, error) {
	moved, err := x.orEager().transfer(t, d)
	return moved, driver.InOp("tensor.Transfer", err)
}

func (x *Exec) transfer(t *Tensor, d Device) (*Tensor, error) {
	if err := t.Err(); err != nil {
		return nil, err
	}
	o, err := d.open()
	if err != nil {
		return nil, err
	}
	if o != t.storage.device {
		if x, err = x.route(nil, []*Tensor{t}); err != nil {
			return nil, err
		}
	}
	if o != t.storage.device && !t.layout.IsDense() {
		if t, err = x.copyOf(t); err != nil {
			return nil, err
		}
		defer t.Release()
	}
	moved, err := x.move(t, o)
	if r := t.record(); r != nil && err == nil && o != t.storage.device && !x.NoGrad {
		keeperOf(r).Copied("tensor.To", moved, t)
	}
	return moved, err
}

// move copies t's whole span, gaps included, to another device and keeps its strides.
func (x *Exec) move(t *Tensor, to *openDevice) (*Tensor, error) {
	if err := t.pin(); err != nil {
		return nil, err
	}
	if t.storage.device == to {
		return t.handle(t.id, t.layout), nil
	}
	defer t.unpin()
	moved, err := x.alloc(to, t.dtype, []int{t.layout.Span()})
	if err != nil {
		return nil, err
	}
	moved.layout = driver.RowMajor(t.layout.Shape...)
	copy(moved.layout.Strides, t.layout.Strides)
	if x.Recorder != nil {
		err = x.Recorder.Record(x, Work{Name: "tensor.To", Out: []*Tensor{moved}, In: []*Tensor{t}})
	} else {
		x.Counters.Add(profile.Reading{Allocations: 1, AllocatedBytes: uint64(moved.storage.size)})
		err = x.copySpan(moved, t)
	}
	if err != nil {
		moved.Release()
		return nil, err
	}
	return moved, nil
}

// copySpan copies between two tensors of equal shape and strides on different devices.
func (x *Exec) copySpan(dst, src *Tensor) error {
	ctx, to, from := x.context(), dst.storage.device, src.storage.device
	dstOffset, _ := dst.span()
	srcOffset, size := src.span()
	switch {
	case size == 0:
		return nil
	case from == host:
		return x.stream(to).Upload(ctx, dst.storage.buffer, dstOffset, src.hostSpan())
	case to == host:
		return x.stream(from).Download(ctx, dst.hostSpan(), src.storage.buffer, srcOffset)
	}
	if peer, ok := x.stream(to).(driver.PeerStream); ok && dstOffset == 0 {
		if err := peer.CopyFromPeer(ctx, dst.storage.buffer, src.storage.buffer, srcOffset, size); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	staged, err := x.move(src, host)
	if err != nil {
		return err
	}
	defer staged.Release()
	return x.copySpan(dst, staged)
}
