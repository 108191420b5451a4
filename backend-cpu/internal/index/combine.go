package index

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// combiners are listed by dtype, and by whether the index is I64.
var combiners = [...][2]kernel{
	driver.I8: combinersOf[int8](), driver.I16: combinersOf[int16](), driver.I32: combinersOf[int32](), driver.I64: combinersOf[int64](),
	driver.U8: combinersOf[uint8](), driver.U16: combinersOf[uint16](), driver.U32: combinersOf[uint32](), driver.U64: combinersOf[uint64](),
	driver.F32: combinersOf[float32](), driver.F64: combinersOf[float64](),
}

func combinersOf[E number]() [2]kernel {
	return [2]kernel{combineEach[E, int32], combineEach[E, int64]}
}

func combineEach[E number, I int32 | int64](j *job, dense, index, table vec.Grid, rows, cols int) {
	limit, step, size := uint64(j.limit), j.table.step, j.dense.Size
	adds := j.op == driver.Sum && dense.Col == size
	for r := range rows {
		d, i, t := dense.From(r, 0), index.From(r, 0), table.From(r, 0)
		var ok bool
		switch first := *(*I)(i.First); {
		case adds && i.Col == j.index.Size && t.Col == 0 && step == size:
			if j.limit <= 4*cols {
				vec.Prefetch(t.First, 0, j.limit*step)
			}
			ok = addLine(vec.Slice[E](d.First, cols), vec.Slice[I](i.First, cols), vec.Slice[E](t.First, j.limit))
		case !adds || i.Col != 0 || t.Col != size:
			ok = combineRow[E, I](j.op, d, i, t, step, limit, cols)
		case uint64(first) < limit: // A row with one index throughout is one vector sum.
			row := unsafe.Add(t.First, int(first)*step)
			j.add(row, row, d.First, nil, cols, 0)
			ok = true
		}
		if !ok {
			j.outOfRange.Store(true)
		}
	}
}

//go:noinline
func addLine[E number, I int32 | int64](dense []E, index []I, table []E) bool {
	ok := true
	for c, i := range index[:len(dense)] {
		if uint64(i) < uint64(len(table)) {
			table[i] += dense[c]
		} else {
			ok = false
		}
	}
	return ok
}

func combineRow[E number, I int32 | int64](op driver.ReduceOp, dense, index, table vec.Grid, step int, limit uint64, n int) bool {
	ok := true
	for c := range n {
		i := *(*I)(unsafe.Add(index.First, c*index.Col))
		if uint64(i) >= limit {
			ok = false
			continue
		}
		x, y := *(*E)(unsafe.Add(dense.First, c*dense.Col)), (*E)(unsafe.Add(table.First, c*table.Col+int(i)*step))
		switch op {
		case driver.Sum:
			*y += x
		case driver.Prod:
			*y *= x
		case driver.Max:
			*y = max(*y, x)
		default:
			*y = min(*y, x)
		}
	}
	return ok
}
