package onnx

import (
	"math"
	"slices"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

var resizes = family{
	"Resize": {since: 11, inputs: "X #roi? #scales? #sizes?", run: resize, attributes: defaults{
		"mode":         oneOf{"nearest", "linear", "cubic"},
		"nearest_mode": oneOf{"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"},
		"coordinate_transformation_mode": oneOf{
			"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize",
		},
		"keep_aspect_ratio_policy": oneOf{"stretch", "not_larger", "not_smaller"},
		"axes":                     []int(nil), "antialias": false, "cubic_coeff_a": -0.75, "exclude_outside": false, "extrapolation_value": 0.0,
	}},
}

// A resizing is the change to one dimension. Its samples are tabulated by the host.
type resizing struct {
	*call
	dim, from, to int
	scale         float64
	start, end    float64 // The region to crop, from 0 to 1.
}

// maxTable bounds the entries of a table, since no file holds them.
const maxTable = 1 << 26

func resize(c *call) *tensor.Tensor {
	x, blends := c.in[0], c.text("mode") != "nearest"
	y := x
	if blends {
		y = c.widened(c.real(x))
	}
	for _, r := range slices.Backward(c.resizings()) {
		positions, same := make([]float64, r.to), r.to == r.from && r.scale >= 1
		for i := range positions {
			positions[i] = r.position(float64(i))
			same = same && positions[i] == float64(i)
		}
		switch {
		case same:
		case blends && r.to > 0 && y.Len() > 0:
			y = r.extrapolate(r.blend(y, positions), positions)
		default:
			y = r.extrapolate(r.pick(y, positions), positions)
		}
	}
	return c.Cast(y, x.DType())
}

func (c *call) resizings() (all []resizing) {
	x, roi, scales, sizes := c.in[0], c.readFloats(1), c.readFloats(2), c.readInts(3)
	dims := c.axes(c.ints("axes"), x.Rank())
	c.require(len(scales)+len(sizes) == len(dims) && len(scales)*len(sizes) == 0,
		"the scales are %v and the sizes %v, where one of the two has a value for each of %d axes", scales, sizes, len(dims))
	crops := c.text("coordinate_transformation_mode") == "tf_crop_and_resize"
	c.require(!crops || len(roi) == 2*len(dims), "roi is %v for %d axes", roi, len(dims))

	policy := c.text("keep_aspect_ratio_policy")
	var ratios []float64
	for i, size := range sizes {
		ratios = append(ratios, float64(size)/float64(max(x.Dim(dims[i]), 1)))
	}
	for i, dim := range dims {
		r, to := resizing{call: c, dim: dim, from: x.Dim(dim), end: 1}, 0.0
		if crops {
			r.start, r.end = roi[i], roi[len(dims)+i]
		}
		switch {
		case len(sizes) == 0: // The product is rounded to F32 first, so that 0.7 of 10 is 7.
			r.scale, to = scales[i], math.Floor(float64(float32(scales[i]*float64(r.from))))
		case policy == "stretch":
			r.scale, to = ratios[i], float64(sizes[i])
		default:
			if r.scale = slices.Min(ratios); policy == "not_smaller" {
				r.scale = slices.Max(ratios)
			}
			to = math.Round(r.scale * float64(r.from))
		}
		c.require(to >= 0 && to <= float64(c.mostEntries()) && (to == 0 || r.from > 0), "a size of %d cannot become %v", r.from, to)
		r.to = int(to)
		all = append(all, r)
	}
	return all
}

// position returns where in the input element i of the result lies.
func (r resizing) position(i float64) float64 {
	from, to, mode := float64(r.from), float64(r.to), r.text("coordinate_transformation_mode")
	switch {
	case mode == "asymmetric":
		return i / r.scale
	case mode == "tf_half_pixel_for_nn":
		return (i + 0.5) / r.scale
	case mode == "half_pixel_symmetric":
		return (from-to/r.scale)/2 + (i+0.5)/r.scale - 0.5
	case mode == "half_pixel", mode == "pytorch_half_pixel" && to > 1:
		return (i+0.5)/r.scale - 0.5
	case to > 1:
		return r.start*(from-1) + i*(r.end-r.start)*(from-1)/(to-1)
	case mode == "tf_crop_and_resize":
		return (r.start + r.end) * (from - 1) / 2
	}
	return 0
}

var roundings = map[string]func(float64) float64{
	"round_prefer_floor": func(x float64) float64 { return math.Ceil(x - 0.5) },
	"round_prefer_ceil":  func(x float64) float64 { return math.Floor(x + 0.5) },
	"floor":              math.Floor,
	"ceil":               math.Ceil,
}

// near returns the whole number at x, moved to within margin of the input.
func (r resizing) near(x float64, margin int) int32 {
	if math.IsNaN(x) {
		return 0
	}
	return int32(min(max(x, float64(-margin)), float64(r.from-1+margin), 1<<30))
}

func (r resizing) pick(x *tensor.Tensor, positions []float64) *tensor.Tensor {
	index, round := make([]int32, len(positions)), roundings[r.text("nearest_mode")]
	for i, at := range positions { // Rounding to F32 brings a position that a scale has just missed back onto its edge.
		index[i] = r.near(round(float64(float32(at))), 0)
	}
	return r.IndexSelect(x, r.dim, r.Own(tensor.Upload(r.Exec(), x.Device(), index, len(index))))
}

// filter returns the weight of a sample at each distance, and how far it reaches.
func (r resizing) filter() (weigh func(float64) float64, reach float64) {
	if r.text("mode") == "linear" {
		return func(d float64) float64 { return max(1-d, 0) }, 1
	}
	a := r.float("cubic_coeff_a")
	return func(d float64) float64 {
		if d <= 1 {
			return ((a+2)*d-a-3)*d*d + 1
		}
		return a * (d - 1) * max(2-d, 0) * max(2-d, 0)
	}, 2
}

func (r resizing) blend(x *tensor.Tensor, positions []float64) *tensor.Tensor {
	weigh, reach := r.filter()
	stretch := 1.0
	if r.flag("antialias") {
		stretch = max(1/r.scale, 1)
	}
	r.require(2*reach*stretch*float64(r.to) <= float64(r.mostEntries()), "a size of %d cannot be filtered to %d", r.from, r.to)
	taps, excludes := int(math.Ceil(2*reach*stretch)), r.flag("exclude_outside")
	first, weights := make([]int32, r.to), make([]float64, r.to*taps)
	for i, at := range positions {
		first[i] = r.near(math.Floor(at-reach*stretch)+1, taps)
		row, total := weights[i*taps:][:taps], 0.0
		for t := range row {
			if j := int(first[i]) + t; !excludes || j >= 0 && j < r.from {
				row[t] = weigh(math.Abs(float64(j)-at) / stretch)
				total += row[t]
			}
		}
		for t := 0; t < taps && total != 0; t++ {
			row[t] /= total
		}
	}
	table := r.Own(tensor.FromSlice(weights, r.to, taps))
	if x.DType() != tensor.F64 {
		table = r.Own(tensor.FromSlice(narrowed(weights), r.to, taps))
	}
	return r.Own(tensor.Dispatch3(r.Exec(), resample{r.dim}, x, r.Own(tensor.Upload(r.Exec(), x.Device(), first, r.to)), r.To(table, x.Device())))
}

// extrapolate fills the positions of a crop that lie outside the input.
func (r resizing) extrapolate(y *tensor.Tensor, positions []float64) *tensor.Tensor {
	outside := make([]bool, len(positions))
	for i, at := range positions {
		outside[i] = at < 0 || at > float64(r.from-1)
	}
	if r.text("coordinate_transformation_mode") != "tf_crop_and_resize" || !slices.Contains(outside, true) {
		return y
	}
	shape := append([]int{r.to}, slices.Repeat([]int{1}, y.Rank()-1-r.dim)...)
	value := r.float("extrapolation_value")
	if !ops.Floats.Has(y.DType()) {
		value = math.Trunc(value)
	}
	return r.MaskedFill(y, r.Own(tensor.Upload(r.Exec(), y.Device(), outside, shape...)), value)
}

// resample is the primitive of [ops.Scope.Interpolate], with ONNX's tables in place of PyTorch's.
type resample driver.Resample

func (resample) Name() string    { return "onnx.Resize" }
func (resample) Traceable() bool { return true }

func (p resample) Infer(x, first, _ tensor.Spec) (tensor.Spec, error) {
	if x.DType != tensor.F32 && x.DType != tensor.F64 {
		return x, driver.Errorf(tensor.ErrDType, "X is %v", x.DType).Check("it must hold numbers")
	}
	x.Shape = slices.Clone(x.Shape)
	x.Shape[p.Axis] = first.Shape[0]
	return x, nil
}

func (p resample) CPU(y, x, first, weights *tensor.Tensor) error {
	return cpu.Reference((*driver.Resample)(&p), []driver.Operand{y.Operand()}, []driver.Operand{x.Operand(), first.Operand(), weights.Operand()})
}

func (p resample) Native(exec *tensor.Exec, y, x, first, weights *tensor.Tensor) error {
	return exec.Launch((*driver.Resample)(&p), list{y}, list{x, first, weights})
}
