package parity

import (
	_ "embed"
	"iter"
	"slices"

	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
)

// Workload returns the cases of the whole table, under the name "operations".
func Workload() qualification.Workload {
	return qualification.MustParse(declaration, workload("operations", table()))
}

//go:embed workload.toml
var declaration string

func table() []op {
	return differentiable(slices.Concat(
		factoryOps(), randomOps(), elementwiseOps(), formulaOps(), copyOps(), leafOps(), reductionOps(), scanOps(), sortOps(),
		indexOps(), shapeOps(), viewOps(), matmulOps(), convolutionOps(), rowOps(), lossOps(),
		quantizedCasts(), quantizedLookups(), quantizedProducts(), fusedProducts(), tensormathOps(),
	))
}

func workload(name string, rows []op) qualification.Workload {
	return qualification.Workload{Name: name, Cases: func(depth qualification.Depth) iter.Seq[qualification.Case] {
		return func(yield func(qualification.Case) bool) {
			for i := range rows {
				for _, c := range rows[i].cases(depth) {
					if !yield(c) {
						return
					}
				}
			}
		}
	}}
}

func (o *op) cases(depth qualification.Depth) (cases []qualification.Case) {
	for _, c := range o.checks(depth) {
		cases = append(cases, qualification.Case{Name: c.name(), Run: c.run})
	}
	for _, c := range o.gradientChecks(depth) {
		cases = append(cases, qualification.Case{Name: c.name(), Run: c.run})
	}
	return append(cases, o.misuses()...)
}

// usual returns the dtype in which every sample is tried at any depth.
func (o *op) usual() tensor.DType {
	for _, d := range []tensor.DType{tensor.F32, tensor.I32} {
		if o.DTypes.Has(d) {
			return d
		}
	}
	return each(o.DTypes)[0]
}

// checks returns the row's cross product of dtypes, samples and layouts, or the part of it that covers.
func (o *op) checks(depth qualification.Depth) (checks []check) {
	// Turn staggers the choices, so that rows and dtypes between them meet most pairs.
	turn := int(seed(o.Name) % 1000)
	for _, d := range each(o.DTypes) {
		samples := o.Samples(d)
		var substantial []int // The samples on which layouts make a difference.
		for i, s := range samples {
			if s.Err == nil && s.Weight == ordinary && (len(s.Inputs) == 0 || len(s.Inputs[0].Shape) > 1) && !s.isEmpty() {
				substantial = append(substantial, i)
			}
		}
		hasEssential := slices.ContainsFunc(samples, func(s sample) bool { return s.Weight == essential && s.Err == nil })
		turn++
		for i, s := range samples {
			once := d == o.usual() && (s.Weight != large || o.Primitive)
			for j, l := range layouts {
				itsLayout := j == (turn+i)%len(layouts)
				itsSample := len(substantial) > 0 && i == substantial[(turn+j)%len(substantial)]
				// A row that is no primitive meets each further dtype once: each meeting is a kernel to compile.
				meets := j == turn%len(layouts) && (d == o.usual() || !hasEssential)
				covers := itsLayout && (once || s.Weight == essential) || itsSample && (o.Primitive || depth != qualification.Covering || meets)
				if covers || depth == qualification.Full && (s.Err == nil || itsLayout) {
					checks = append(checks, check{o, d, s, l})
				}
			}
		}
	}
	return checks
}
