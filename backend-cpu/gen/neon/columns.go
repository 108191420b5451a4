package main

// columns writes the steps of a softmax down the columns of x, which is dense and whole vectors wide.
func columns(f *file) {
	const value, first, second, spare vector = 0, 1, 2, 3
	// down has a vector of each array in first and second, and writes the last back if it keeps it.
	down := func(name, signature string, arrays []string, keeps bool, body func(x address)) {
		f.function(name+"F32NEON", signature, 0, func() {
			top, stride := f.argument("x"), f.argument("cols")
			var places []register
			for _, array := range arrays {
				places = append(places, f.argument(array))
			}
			f.loop(f.argument("cols"), 4, func() {
				for i, place := range places {
					f.load(16, first+vector(i), next(place, 16))
				}
				x := f.set(top)
				f.loop(f.argument("rows"), 1, func() {
					f.load(16, value, at(x, 0))
					body(at(x, 0))
					f.line("ADD %v<<2, %v", stride, x)
				})
				if keeps {
					f.store(16, vector(len(places)), at(places[len(places)-1], -16))
				}
				f.line("ADD $16, %v", top)
			})
		})
	}
	down("raise", "(rows, cols int, x, tops *byte)", []string{"tops"}, true, func(address) {
		f.op("fcmgt", 4, spare, value, first) // A NaN in value loses.
		f.op("bit", 1, first, value, spare)
	})
	down("scale", "(rows, cols int, x, factors *byte)", []string{"factors"}, false, func(x address) {
		f.op("fmul", 4, value, value, first)
		f.store(16, value, x)
	})
	down("exponentiate", "(rows, cols int, x, shifts, sums *byte)", []string{"shifts", "sums"}, true, func(x address) {
		f.op("fsub", 4, value, value, first)
		result := f.evaluate((*formula).exp, value)
		f.store(16, result, x)
		f.op("fadd", 4, second, second, result)
	})
}
