package reduce

import (
	"slices"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// A schedule says how a reduction is cut up. It never depends on the number of threads.
type schedule struct {
	kept, folded strided.Tiling // A kept tile is a row of outputs; a folded tile is a block.
	y            strided.Array  // With strides for the kept dimensions.
	inputs       []input        // The first decides the order of visits.
	count        int            // Elements for each output.
	blocks       int            // Folded tiles.
	segments     int            // Runs of blocks that are separate tasks.
	// across says that a vector's lanes are neighbouring outputs, and not
	// neighbouring elements of one output's block.
	across bool
}

// An input has its array's strides for the kept dimensions, and others for the folded ones.
type input struct {
	strided.Array
	foldedStrides []int
}

// A source is where a block of an input lies for the first of a tile's outputs.
type source struct {
	vec.Grid
	step int // Bytes to the next output's.
}

func (x *input) locate(outputs, block *strided.Tile) source {
	g := outputs.In(x.Array)
	return source{block.In(strided.Array{First: g.First, Size: x.Size, Strides: x.foldedStrides}), g.Col}
}

// along returns the block of the i-th output.
func (s source) along(i int) vec.Grid {
	s.First = unsafe.Add(s.First, i*s.step)
	return s.Grid
}

// across returns element (i, k) of every output's block, as a row.
func (s source) across(i, k int) vec.Grid { return vec.Grid{First: s.At(i, k), Col: s.step} }

const (
	// A block is long enough to hide a kernel's final shuffles, and each lane
	// of its running totals takes at most about a hundred additions.
	alongBlock, acrossBlock = 4096, 64
	// Elements that need no staging come in longBlocks, which a fold cuts up more cheaply than the tree.
	longBlock = 8 * alongBlock
	// widestTile running totals stay in the first-level cache.
	widestTile = 2048
	// Fewer outputs than narrowestTile waste most of a vector, as do fewer elements than shortestBlock.
	narrowestTile, shortestBlock = 8, 16
	// Outputs are split into segments only until there are this many tasks.
	enoughTasks = 256
)

// arrange schedules the reduction of in into y. If ordered, blocks follow the row-major
// order of the indices. If direct, contiguous elements are folded where they lie.
func arrange(y *driver.Operand, in []driver.Operand, ordered, direct bool) schedule {
	x := &in[0]
	var space [3 * driver.MaxRank]int
	shape := append(space[:0], x.Shape...)
	for d, size := range y.Shape {
		if size != 1 {
			shape[d] = 1
		}
	}
	order := x.Layout
	if ordered {
		order = driver.RowMajorIn(space[driver.MaxRank:], shape)
	}
	layouts := append(make([]driver.Layout, 0, 8), x.Layout, y.Layout)
	for _, other := range in[1:] {
		layouts = append(layouts, other.Layout)
	}
	kept := driver.Coalesce(y.Shape, layouts...)
	layouts[0], layouts[1] = order, x.Layout
	blocks := driver.Coalesce(shape, layouts...)[1:]
	folded := blocks[0]
	s := schedule{kept: strided.Tiling{Shape: kept[0].Shape, Rows: 1}, y: strided.Of(y, kept[1].Strides), count: folded.Len(), segments: 1}
	kept[1] = kept[0]
	for i := range in {
		s.inputs = append(s.inputs, input{strided.Of(&in[i], kept[i+1].Strides), blocks[i].Strides})
	}
	outputs := last(s.kept.Shape)
	s.kept.Cols = min(outputs, widestTile)
	if s.count == 0 {
		return s
	}

	interleaved := last(s.inputs[0].Strides) < last(folded.Strides)
	s.across = outputs >= narrowestTile && (interleaved || s.count < shortestBlock)
	if s.folded = strided.Runs(folded.Shape, alongBlock); s.across {
		s.folded = strided.Runs(folded.Shape, acrossBlock)
	} else if !interleaved {
		s.kept.Cols = min(s.kept.Cols, max(1, strided.ChunkLen/s.count))
	}
	if direct && !s.across && s.folded.Cols == alongBlock && !slices.ContainsFunc(s.inputs, func(x input) bool { return last(x.foldedStrides) != 1 }) {
		s.folded = strided.Runs(folded.Shape, longBlock)
	}
	s.blocks = s.folded.Len()
	s.segments = max(1, min(s.blocks, s.kept.Cols*s.count/strided.ChunkLen, enoughTasks/s.kept.Len()))
	return s
}

// grain returns how many of the tasks make a chunk, if each folds count elements into
// every output. Where chunks are plentiful, longer ones spare some of their setting up.
func (s *schedule) grain(tasks, count int) int {
	least := max(strided.ChunkLen/(s.kept.Cols*max(count, 1)), 1)
	return least * min(max(tasks/least/(16*pool.Threads()), 1), 4)
}

func last(list []int) int { return list[len(list)-1] }
