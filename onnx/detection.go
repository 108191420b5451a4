package onnx

import (
	"cmp"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// Each choice of a box depends on those before it, so the host makes them, and the result is on the CPU.
var detectors = family{
	"NonMaxSuppression": {
		since: 10, inputs: "#boxes #scores #max_output_boxes_per_class? #iou_threshold? #score_threshold?",
		attributes: defaults{"center_point_box": false}, run: suppress,
	},
}

// A box has its least and its greatest coordinate along each of two axes.
type box [2][2]float32

func (b box) area() float32 { return (b[0][1] - b[0][0]) * (b[1][1] - b[1][0]) }

// overlap returns the area of the intersection over that of the union, or NaN if neither has any.
func (b box) overlap(other box) float32 {
	shared := float32(1)
	for d := range b {
		shared *= max(min(b[d][1], other[d][1])-max(b[d][0], other[d][0]), 0)
	}
	return shared / (b.area() + other.area() - shared)
}

// readBoxes reads a batch row of the first input, which has either two opposite corners or a centre and two sizes.
func (c *call) readBoxes(row int) (boxes []box) {
	for four := range slices.Chunk(readPart[float32](c, 0, c.Select(c.in[0], 0, row), c.Cast), 4) {
		var b box
		for d := range b {
			from, to := four[d], four[2+d]
			if c.flag("center_point_box") {
				from, to = from-to/2, from+to/2
			}
			b[d] = [2]float32{min(from, to), max(from, to)}
		}
		boxes = append(boxes, b)
	}
	return boxes
}

// suppress gives the batch row, the class and the index of each box that overlaps no better one of its class too much.
func suppress(c *call) *tensor.Tensor {
	c.typed(0, ops.Floats, "floats")
	c.typed(1, ops.Floats, "floats")
	corners, scores := c.ranked(0, 3, 3), c.ranked(1, 3, 3)
	c.require(slices.Equal(corners.Shape(), []int{scores.Dim(0), scores.Dim(2), 4}), "the boxes %v do not fit the scores %v", corners.Shape(), scores.Shape())
	most, limit, least := c.readInt(2), read[float32](c, 3), read[float32](c, 4)

	var chosen []int
	for row := 0; row < scores.Dim(0) && scores.Len() > 0; row++ {
		boxes, all := c.readBoxes(row), readPart[float32](c, 1, c.Select(scores, 0, row), c.Cast)
		for class := range scores.Dim(1) {
			score := all[class*len(boxes):]
			order := slices.DeleteFunc(span(0, len(boxes)), func(i int) bool { return c.in[4] != nil && !(score[i] > least) })
			slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(score[j], score[i]) })
			for count := 0; count < most && len(order) > 0; count++ {
				best := order[0]
				chosen = append(chosen, row, class, best)
				order = slices.DeleteFunc(order[1:], func(i int) bool { return boxes[best].overlap(boxes[i]) > limit })
			}
		}
	}
	return c.integers(chosen, len(chosen)/3, 3)
}
