package gpu

import (
	"maps"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower"
)

// A program is a kernel on a device, from the moment that its build starts.
type program struct {
	// signature packs the argument block. For a user's code it has only Params.
	signature *ir.Kernel
	indirect  bool // The block is passed by address.

	built  chan struct{} // Closed when one of the next two is set.
	kernel hal.Kernel
	err    error

	pins    int    // The calls under way, and the recordings, that need it to stay loaded.
	wanted  uint64 // When it was last pinned, by its cache's clock.
	history        // Its launches outside recordings, as reads.
}

func (p *program) unpin() { p.pins-- }

// A kernelCache holds a device's programs, so that each is built once however many goroutines ask.
type kernelCache struct {
	byHash map[string]*program
	// lowered spares the lowering's kernels, which it keeps anyway, their hashing.
	lowered map[*ir.Kernel]*program
	clock   uint64
	evicted int // Since the planners were renewed.
}

func newKernelCache() kernelCache {
	return kernelCache{byHash: map[string]*program{}, lowered: map[*ir.Kernel]*program{}}
}

func (c *kernelCache) pin(p *program) {
	c.clock++
	p.pins, p.wanted = p.pins+1, c.clock
}

// evictKernels frees programs that nothing needs, the least recently used first,
// until at most keep are left. Its search costs far less than the build that follows.
func (d *Device) evictKernels(keep int) {
	c := &d.kernels
	if len(c.byHash) > keep {
		d.pollAll()
		d.reapRecordings()
	}
	for len(c.byHash) > keep {
		var oldest *program
		var hash string
		for h, p := range c.byHash {
			if (p.kernel != nil || p.err != nil) && p.pins == 0 && p.idle() && (oldest == nil || p.wanted < oldest.wanted) {
				oldest, hash = p, h
			}
		}
		if oldest == nil {
			return
		}
		delete(c.byHash, hash)
		maps.DeleteFunc(c.lowered, func(_ *ir.Kernel, p *program) bool { return p == oldest })
		if oldest.kernel != nil {
			oldest.kernel.Free()
		}
		if c.evicted++; c.evicted >= d.options.Kernels {
			d.renewPlanners()
		}
	}
}

// renewPlanners drops the IR that the planners have built, which they never do themselves.
// A kernel that is still loaded is lowered once more and found by its hash. Calls that are
// under way go on with the old planners.
func (d *Device) renewPlanners() {
	d.planner = lower.NewPlanner(d.info.Capabilities)
	d.portable = portablePlanner(d.planner, d.info.Capabilities)
	d.matrixLowered, d.kernels.evicted = map[*ir.Kernel]*matrixCandidate{}, 0
	clear(d.kernels.lowered)
}

func (c *kernelCache) close() {
	for _, p := range c.byHash {
		if p.kernel != nil {
			p.kernel.Free()
		}
	}
	*c = kernelCache{}
}
