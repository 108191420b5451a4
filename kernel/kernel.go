package kernel

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// A Kernel is a checked program for a GPU. It is immutable, and each device
// compiles it on its first launch there.
type Kernel struct {
	source hal.Source
	hash   string
}

// New returns the kernel for k, which must not be changed afterwards.
func New(k *ir.Kernel) (*Kernel, error) {
	if k == nil {
		return nil, driver.Errorf(driver.ErrValue, "the kernel is nil").Check("check the error of Builder.Build")
	}
	if err := k.Verify(); err != nil {
		return nil, driver.Errorf(driver.ErrValue, "%v", err).Because(err).Check("make the kernel with an ir.Builder")
	}
	return &Kernel{hal.Source{Entry: k.Name, Workgroup: [3]int{k.WorkgroupSize, 1, 1}, IR: k}, k.Hash()}, nil
}

// Code is a kernel in a vendor's language. It receives its arguments in order,
// each aligned to its size, and a pointer is a 64-bit device address:
//
//   - in SPIR-V, as the block of push constants, with pointers in the
//     PhysicalStorageBuffer class and no descriptors;
//   - in CUDA and HIP, as the parameters of an extern "C" __global__ function;
//   - in MSL, as a constant struct at [[buffer(0)]].
//
// Nothing can check that such code stays within its operands.
type Code struct {
	Format    Format
	Text      []byte // The source, or SPIR-V's words in little-endian order.
	Entry     string // The name of the entry point.
	Workgroup [3]int // Invocations along each axis. Trailing zeros count as 1.
}

// A Format is a language of kernels.
type Format = hal.Format

// The formats, each run by one backend.
const (
	SPIRV = hal.SPIRV
	CUDA  = hal.CUDA
	HIP   = hal.HIP
	MSL   = hal.MSL
)

// maxWorkgroupAxis is far above any device's limit, and keeps the product of three within an int64.
const maxWorkgroupAxis = 1 << 16

// FromCode returns the kernel for a copy of c.
func FromCode(c Code) (*Kernel, error) {
	if c.Entry == "" || strings.ContainsRune(c.Entry, 0) {
		return nil, driver.Errorf(driver.ErrValue, "%q is not the name of an entry point", c.Entry).Check("set Code.Entry")
	}
	workgroup, ok := extent(c.Workgroup, maxWorkgroupAxis)
	if !ok {
		return nil, driver.Errorf(driver.ErrValue, "kernel %s has the workgroup %v", c.Entry, c.Workgroup).
			Check("set Code.Workgroup to the size that the code was written for, such as {256}")
	}
	if err := c.checkText(); err != nil {
		return nil, err
	}
	sum := sha256.Sum256(append(fmt.Appendf(nil, "%q %q %v ", c.Format, c.Entry, workgroup), c.Text...))
	source := hal.Source{Format: c.Format, Code: slices.Clone(c.Text), Entry: c.Entry, Workgroup: workgroup}
	return &Kernel{source, fmt.Sprintf("%x", sum)}, nil
}

func (c Code) checkText() error {
	const spirvMagic, spirvHeaderBytes = 0x07230203, 20
	switch c.Format {
	case SPIRV:
		if len(c.Text) <= spirvHeaderBytes || len(c.Text)%4 != 0 || binary.LittleEndian.Uint32(c.Text) != spirvMagic {
			return driver.Errorf(driver.ErrFormat, "the %d bytes of kernel %s are not a SPIR-V module", len(c.Text), c.Entry).
				Check("pass the whole binary that glslang or spirv-as writes, not its source")
		}
	case CUDA, HIP, MSL:
		if len(c.Text) == 0 || !utf8.Valid(c.Text) || bytes.IndexByte(c.Text, 0) >= 0 {
			return driver.Errorf(driver.ErrFormat, "the %d bytes of kernel %s are not %s source", len(c.Text), c.Entry, c.Format).
				Check("pass the text, not a compiled file")
		}
	default:
		return driver.Errorf(driver.ErrValue, "kernel %s has the unknown format %q", c.Entry, c.Format).
			Check("set Code.Format to SPIRV, CUDA, HIP or MSL")
	}
	return nil
}

// extent turns trailing zeros, but for the first axis, into ones, and reports
// whether each axis is then from 1 to limit.
func extent(axes [3]int, limit int) ([3]int, bool) {
	for axis := 2; axis > 0 && axes[axis] == 0; axis-- {
		axes[axis] = 1
	}
	return axes, slices.Min(axes[:]) >= 1 && slices.Max(axes[:]) <= limit
}

// Cover returns the smallest grid with at least n invocations along its first axis.
func (k *Kernel) Cover(n int) [3]int {
	if k == nil || k.hash == "" || n <= 0 {
		return [3]int{}
	}
	return [3]int{(n-1)/k.source.Workgroup[0] + 1, 1, 1}
}

// Source returns, for a backend, k's IR or else its code. Neither may be changed.
func (k *Kernel) Source() hal.Source { return k.source }

// Hash identifies k's content across processes.
func (k *Kernel) Hash() string { return k.hash }
