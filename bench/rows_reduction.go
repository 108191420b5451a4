package main

import "github.com/ingot/ingot/ops"

var reductionRows = []row{
	{"reduce/sum", 0.8, sweep(with(ops.Sum, ops.AllDims), "a.sum()", matrix)},
	{"reduce/sum-dim0", 0.8, sweep(with(ops.Sum, ops.Over(0)), "a.sum(0)", matrix)},
	{"reduce/max-dim1", 0.8, sweep(with(ops.Max, ops.Over(1)), "a.amax(1)", matrix)},
}
