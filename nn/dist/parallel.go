package dist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// Replicate gives every rank the parameters and buffers of rank 0's model. It leaves
// generators alone: for dropout to differ between ranks, seed them by rank.
func (g *Group) Replicate(s *ops.Scope, model any) {
	const op = "dist.Replicate"
	g.check(s, op)
	s.Block(func() *tensor.Tensor {
		var all []named
		for name, p := range nn.Parameters(s, model) {
			all = append(all, named{name, p.Data(s)})
		}
		for name, t := range nn.Buffers(s, model) {
			all = append(all, named{name, s.Detach(t)})
		}
		g.replicate(s, op, all)
		return nil
	})
}

func (g *Group) replicate(s *ops.Scope, op string, all []named) {
	g.inBuckets(s, op, all, func(what string, x *tensor.Tensor) { g.broadcast(s, op, what, x, 0) })
}

// AverageGradients replaces each gradient of a model by its mean over the ranks. Call it after the
// last Backward of a step, and before clipping. The same parameters must have one on every rank.
//
// If each rank's loss is the mean over an equal share of a batch, these are the gradients of the whole batch.
func (g *Group) AverageGradients(s *ops.Scope, model any) {
	const op = "dist.AverageGradients"
	g.check(s, op)
	s.Block(func() *tensor.Tensor {
		var all []named
		for name, p := range nn.Parameters(s, model) {
			if grad := p.Grad(s); grad != nil {
				all = append(all, named{name, s.Detach(grad)})
			}
		}
		if all == nil {
			fail.Value(s, op, "call Backward first, on a loss that was computed from this model", "no parameter has a gradient")
		}
		g.inBuckets(s, op, all, func(what string, x *tensor.Tensor) { g.reduce(s, op, what, x, Mean) })
		return nil
	})
}

type named struct {
	name string
	*tensor.Tensor
}

func (t named) bytes() int { return t.DType().Bytes(t.Len()) }

// bucketBytes is enough that a collective's latency is small beside its transfer, and bounds the extra memory.
const bucketBytes = 25 << 20

// A bucket is tensors of one device and dtype that travel as one.
type bucket struct {
	members []named
	bytes   int
}

// intoBuckets fills buckets in order. A tensor that is larger than one gets its own.
func intoBuckets(all []named, limit int) (buckets []*bucket) {
	type kind struct {
		tensor.Device
		tensor.DType
	}
	open := map[kind]*bucket{}
	for _, t := range all {
		k := kind{t.Device(), t.DType()}
		b := open[k]
		if b == nil || b.bytes+t.bytes() > limit {
			b = new(bucket)
			if buckets = append(buckets, b); t.bytes() < limit {
				open[k] = b
			}
		}
		b.members, b.bytes = append(b.members, t), b.bytes+t.bytes()
	}
	return buckets
}

// String is the same for two buckets only if their members have the same names and shapes.
func (b *bucket) String() string {
	var list strings.Builder
	for _, t := range b.members {
		fmt.Fprintln(&list, t.name, t.Shape())
	}
	return fmt.Sprintf("%d from %.100s to %.100s, list %08x", len(b.members), b.members[0].name, b.members[len(b.members)-1].name, uint32(fingerprint(list.String())))
}

// inBuckets has a collective, which works in place, change all the tensors in few calls.
func (g *Group) inBuckets(s *ops.Scope, op string, all []named, collective func(what string, x *tensor.Tensor)) {
	for _, t := range all {
		g.checkDestination(s, op, t.Tensor)
	}
	if g.Size() == 1 {
		return
	}
	buckets := intoBuckets(slices.DeleteFunc(all, func(t named) bool { return t.Len() == 0 }), bucketBytes)
	for i, b := range buckets {
		what := fmt.Sprintf("bucket %d of %d: %v", i+1, len(buckets), b)
		if len(b.members) == 1 {
			collective(what, b.members[0].Tensor)
			continue
		}
		s.Block(func() *tensor.Tensor {
			first := b.members[0]
			flat := s.Own(s.Exec().Empty(first.Device(), first.DType(), b.bytes/first.DType().Size()))
			places, at := make([]*tensor.Tensor, len(b.members)), 0
			for j, t := range b.members {
				places[j], at = s.View(s.Narrow(flat, 0, at, t.Len()), t.Shape()...), at+t.Len()
				s.CopyInto(places[j], t.Tensor)
			}
			collective(what, flat)
			for j, t := range b.members {
				s.CopyInto(t.Tensor, places[j])
			}
			return nil
		})
	}
}
