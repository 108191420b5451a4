package reduce

import (
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/tensor/driver"
)

// A schedule says how a reduction is cut up. It never depends on the number of threads.
type schedule struct {
	kept, folded  strided.Tiling // A kept tile is a row of outputs; a folded tile is a block.
	y, x          strided.Array  // With strides for the kept dimensions.
	foldedStrides []int          // Of x.
	count         int            // Elements for each output.
	blocks        int            // Folded tiles.
	segments      int            // Runs of blocks that are separate tasks.
	// across says that a vector's lanes are neighbouring outputs, and not
	// neighbouring elements of one output's block.
	across bool
}

const (
	// A block is long enough to hide a kernel's final shuffles, and each lane
	// of its running totals takes at most about a hundred additions.
	alongBlock, acrossBlock = 4096, 64
	// widestTile running totals stay in the first-level cache.
	widestTile = 2048
	// Fewer outputs than narrowestTile waste most of a vector, as do fewer elements than shortestBlock.
	narrowestTile, shortestBlock = 8, 16
	// Outputs are split into segments only until there are this many tasks.
	enoughTasks = 256
)

// arrange schedules the reduction of x into y. If ordered, blocks follow the row-major order of the indices.
func arrange(y, x *driver.Operand, ordered bool) schedule {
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
	kept, folded := driver.Coalesce(y.Shape, x.Layout, y.Layout), driver.Coalesce(shape, order, x.Layout)[1]
	s := schedule{
		kept:          strided.Tiling{Shape: kept[0].Shape, Rows: 1},
		y:             strided.Of(y, kept[1].Strides),
		x:             strided.Of(x, kept[0].Strides),
		foldedStrides: folded.Strides,
		count:         folded.Len(),
		segments:      1,
	}
	outputs := last(s.kept.Shape)
	s.kept.Cols = min(outputs, widestTile)
	if s.count == 0 {
		return s
	}

	interleaved := last(s.x.Strides) < last(folded.Strides)
	s.across = outputs >= narrowestTile && (interleaved || s.count < shortestBlock)
	if s.folded = strided.Runs(folded.Shape, alongBlock); s.across {
		s.folded = strided.Runs(folded.Shape, acrossBlock)
	} else if !interleaved {
		s.kept.Cols = min(s.kept.Cols, max(1, strided.ChunkLen/s.count))
	}
	s.blocks = s.folded.Len()
	s.segments = max(1, min(s.blocks, s.kept.Cols*s.count/strided.ChunkLen, enoughTasks/s.kept.Len()))
	return s
}

// grain returns how many tasks make a chunk, if each folds count elements into every output.
func (s *schedule) grain(count int) int { return strided.ChunkLen / (s.kept.Cols * max(count, 1)) }

func last(list []int) int { return list[len(list)-1] }
