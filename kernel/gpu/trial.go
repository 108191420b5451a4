package gpu

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// trialTolerance bounds the difference between two correct results, as a share
// of the largest. Half types may round to neighbouring values. F32's is above
// the noise of summing 10⁵ terms in another order, and a tenth of TF32's error.
var trialTolerance = map[driver.DType]float64{
	driver.F16: 1.0 / (1 << 9), driver.BF16: 1.0 / (1 << 6), driver.F32: 3e-5, driver.F64: 1e-12,
}

// A candidate is a library's routine or a matrix kernel, which is used only once
// it has agreed with the portable kernels.
type candidate struct {
	log            *slog.Logger // It names the candidate.
	passed, failed bool
	refusal        error // Why it failed.
	// crowded is the least memory, in use and wanted, with which a trial has run out; 0 if none has.
	crowded int64
}

func (c *candidate) trusted() bool { return c.passed && !c.failed }

// vet tries c out if it has no verdict, and may have room. Run is how it computes
// p. An error says nothing about c, and ends the launch.
func (s *Stream) vet(ctx context.Context, f *frame, c *candidate, p driver.Primitive, out, in []driver.Operand, run func(out, in []driver.Operand) error) error {
	if c.passed || c.failed {
		return nil
	}
	wanted := traffic(out, in) / workPerByte
	need := s.device.stats.InUse + wanted
	// Running out empties the cache and waits for the device, so it is not risked again without a margin.
	if c.crowded != 0 && need+wanted/2 > c.crowded {
		return nil
	}
	err := s.tryOut(ctx, f, p, out, in, run)
	if errors.Is(err, driver.ErrOutOfMemory) && s.device.lost == nil && ctx.Err() == nil {
		c.crowded = need
		c.log.Warn("there is no room to check a fast path, and portable kernels take its place until there is", "error", err)
		return nil
	}
	return s.judge(ctx, c, err)
}

// judge gives c the verdict of a check that ended with err, unless it was cut short.
func (s *Stream) judge(ctx context.Context, c *candidate, err error) error {
	switch {
	case err == nil:
		c.passed = true
	case s.device.lost != nil || ctx.Err() != nil:
		return err
	default:
		c.failed, c.refusal = true, err
		c.log.Warn("a fast path failed its check, and portable kernels take its place", "error", err)
	}
	return nil
}

// tryOut runs p by a candidate and by the portable kernels, and returns
// how they differ. The trial has the launch's own layouts but, in place of its
// floats and quantized weights, random ones: the real ones may be zeros, or unwritten.
// The launch's operands are not written.
func (s *Stream) tryOut(ctx context.Context, f *frame, p driver.Primitive, out, in []driver.Operand, run func(out, in []driver.Operand) error) error {
	t, first := trial{stream: s}, s.queue.open
	defer t.free()
	// Both outputs start alike, so a stray write between the elements shows too.
	want, got := make([]driver.Operand, len(out)), make([]driver.Operand, len(out))
	for i, y := range out {
		want[i], got[i] = t.substitute(ctx, y, ^uint64(i)), t.substitute(ctx, y, ^uint64(i))
	}
	wantIn, gotIn := slices.Clone(in), slices.Clone(in)
	for i, x := range in {
		if j := slices.IndexFunc(out, func(y driver.Operand) bool { return sameElements(x, y) }); j >= 0 {
			wantIn[i], gotIn[i] = want[j], got[j] // What is in place stays so.
		} else if x.Buffer != nil && x.DType.Compute().IsFloat() {
			wantIn[i] = t.substitute(ctx, x, uint64(i))
			gotIn[i] = wantIn[i]
		}
	}
	if t.err == nil {
		t.err = s.launchLowered(ctx, f, s.device.portable, p, want, wantIn)
	}
	if t.err == nil {
		t.err = run(got, gotIn)
	}
	for i, y := range out {
		a, b := t.read(ctx, want[i]), t.read(ctx, got[i])
		if t.err == nil {
			s.device.unlocked(func() { t.err = compare(y.DType, a, b) })
		}
	}
	// A batch that the device gave up leaves both outputs as they began, and so alike.
	if flag := &s.queue.flag; t.err == nil && flag.last >= first {
		return flag.failed
	}
	return t.err
}

// A trial owns the buffers of one check. After its first error its methods do nothing.
type trial struct {
	stream  *Stream
	buffers []*Buffer
	err     error
}

// substitute returns an operand that is laid out and aligned like x, in a new buffer of noise.
func (t *trial) substitute(ctx context.Context, x driver.Operand, seed uint64) driver.Operand {
	if t.err != nil {
		return x
	}
	x.Offset %= hal.Alignment * x.DType.BlockLen()
	n := x.Offset + x.Span()
	var b *Buffer
	if b, t.err = t.stream.device.alloc(ctx, x.DType.Bytes(n)); t.err == nil {
		t.buffers, x.Buffer = append(t.buffers, b), b
		var data []byte
		t.stream.device.unlocked(func() { data = noise(x.DType, n, seed) })
		t.err = t.stream.queue.upload(ctx, b.block, 0, data)
	}
	return x
}

func (t *trial) read(ctx context.Context, x driver.Operand) []byte {
	if t.err != nil {
		return nil
	}
	b := x.Buffer.(*Buffer)
	data := make([]byte, b.size)
	t.err = t.stream.queue.download(ctx, data, b.block, 0)
	return data
}

func (t *trial) free() {
	for _, b := range t.buffers {
		t.stream.device.release(b)
	}
}

// noise returns n elements: random floats in [-1, 1), random finite values of a
// storage format, and otherwise zeros.
func noise(d driver.DType, n int, seed uint64) []byte {
	data, random := make([]byte, d.Bytes(n)), rand.New(rand.NewPCG(seed, 0))
	switch {
	case d.IsFloat():
		for element := range slices.Chunk(data, d.Size()) {
			putFloat(element, d, 2*random.Float64()-1)
		}
	case d.Compute().IsFloat():
		for i := range data {
			data[i] = byte(random.Uint32()) &^ 0x40 // The top bit of the exponent, in an 8-bit float or a block's scale.
		}
	}
	return data
}

func compare(d driver.DType, want, got []byte) error {
	if !d.IsFloat() {
		if !bytes.Equal(want, got) {
			return fmt.Errorf("its %v results differ from the portable kernel's", d)
		}
		return nil
	}
	largest := 0.0
	for element := range slices.Chunk(want, d.Size()) {
		if x := math.Abs(float(element, d)); x > largest && !math.IsInf(x, 0) {
			largest = x
		}
	}
	for at := 0; at < len(want); at += d.Size() {
		a, b := float(want[at:], d), float(got[at:], d)
		if agree := a == b || math.Abs(a-b) <= trialTolerance[d]*largest || math.IsNaN(a) && math.IsNaN(b); !agree {
			return fmt.Errorf("it gives %g at element %d, where the portable kernel gives %g", b, at/d.Size(), a)
		}
	}
	return nil
}

func float(element []byte, d driver.DType) float64 {
	switch d {
	case driver.F16:
		return float64(narrow.FromF16(binary.LittleEndian.Uint16(element)))
	case driver.BF16:
		return float64(narrow.FromBF16(binary.LittleEndian.Uint16(element)))
	case driver.F32:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(element)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(element))
}

func putFloat(element []byte, d driver.DType, x float64) {
	switch d {
	case driver.F16:
		binary.LittleEndian.PutUint16(element, narrow.F16(float32(x)))
	case driver.BF16:
		binary.LittleEndian.PutUint16(element, narrow.BF16(float32(x)))
	case driver.F32:
		binary.LittleEndian.PutUint32(element, math.Float32bits(float32(x)))
	default:
		binary.LittleEndian.PutUint64(element, math.Float64bits(x))
	}
}
