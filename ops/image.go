package ops

import (
	"encoding/binary"
	"image"
	"image/color"
	"math"
	"runtime"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Channels says which channels an image's tensor has, in order. Its value is their number.
type Channels int

// Colours are never premultiplied by alpha.
const (
	Gray Channels = 1 // The luma of BT.601, as in package color.
	RGB  Channels = 3 // Alpha is dropped.
	RGBA Channels = 4
)

const pixelDTypes = Floats | 1<<tensor.U8 | 1<<tensor.U16

// FromImage returns img as a tensor [channels, height, width] on the CPU, starting at
// the corner of its bounds. Full intensity is 255 in U8, 65535 in U16 and 1 in a float.
func FromImage(img image.Image, channels Channels, dtype tensor.DType) (_ *tensor.Tensor, err error) {
	const op = "ops.FromImage"
	s := begin()
	defer s.end(&err)
	switch {
	case img == nil:
		s.check(op, driver.Errorf(tensor.ErrValue, "the image is nil").Check("check the error from decoding it"))
	case channels != Gray && channels != RGB && channels != RGBA:
		s.check(op, driver.Errorf(tensor.ErrValue, "there are %d channels", channels).Check("use Gray, RGB or RGBA"))
	case !pixelDTypes.Has(dtype):
		s.check(op, driver.Errorf(tensor.ErrDType, "pixels cannot be %v", dtype).Check("use one of %v", pixelDTypes.list()))
	}
	var t *tensor.Tensor
	switch dtype {
	case tensor.U8:
		t, err = readImage(s, img, channels, dtype, func(v uint16) uint8 { return uint8((uint32(v) + 128) / 257) })
	case tensor.U16:
		t, err = readImage(s, img, channels, dtype, func(v uint16) uint16 { return v })
	case tensor.F64:
		t, err = readImage(s, img, channels, dtype, func(v uint16) float64 { return float64(v) / math.MaxUint16 })
	default:
		t, err = readImage(s, img, channels, tensor.F32, func(v uint16) float32 { return float32(v) / math.MaxUint16 })
	}
	s.check(op, err)
	return s.Keep(s.Cast(t, dtype)), nil
}

// readImage returns a tensor that s owns, with each 16-bit intensity converted.
func readImage[T tensor.Element](s *Scope, img image.Image, channels Channels, dtype tensor.DType, convert func(uint16) T) (t *tensor.Tensor, err error) {
	// Package image panics on a nil pointer, on too few pixels and on an index past the palette.
	defer func() {
		if recovered := recover(); recovered != nil {
			fault, ok := recovered.(runtime.Error)
			if !ok {
				panic(recovered)
			}
			t, err = nil, driver.Errorf(tensor.ErrValue, "the %T cannot be read: %v", img, fault).Check("check that it is not nil, and that its pixels fit its bounds and its palette")
		}
	}()
	bounds, at := img.Bounds(), straightColours(img)
	if t, err = tensor.Empty(tensor.CPU, dtype, int(channels), bounds.Dy(), bounds.Dx()); err != nil {
		return nil, err
	}
	data, err := tensor.Data[T](s.Own(t, nil))
	if err != nil {
		return nil, err
	}
	plane := t.Len() / int(channels)
	for y, i := bounds.Min.Y, 0; i < plane; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x, i = x+1, i+1 {
			c := at(x, y)
			values := [...]uint16{c.R, c.G, c.B, c.A}
			if channels == Gray {
				values[0] = uint16((19595*uint32(c.R) + 38470*uint32(c.G) + 7471*uint32(c.B) + 1<<15) >> 16)
			}
			for channel, v := range values[:channels] {
				data[channel*plane+i] = convert(v)
			}
		}
	}
	return t, nil
}

// straightColours returns img's pixels without premultiplication. Those stored so
// keep their colours even where they are transparent. The usual types do not allocate.
func straightColours(img image.Image) func(x, y int) color.NRGBA64 {
	switch img := img.(type) {
	case *image.NRGBA:
		return func(x, y int) color.NRGBA64 { return widenColour(img.NRGBAAt(x, y)) }
	case *image.NRGBA64:
		return img.NRGBA64At
	case *image.YCbCr:
		return func(x, y int) color.NRGBA64 { return fromYCbCr(img.YCbCrAt(x, y), math.MaxUint8) }
	case *image.Gray, *image.Gray16, *image.RGBA, *image.RGBA64, *image.CMYK:
		premultiplied := img.(image.RGBA64Image)
		return func(x, y int) color.NRGBA64 { return divideByAlpha(premultiplied.RGBA64At(x, y).RGBA()) }
	}
	return func(x, y int) color.NRGBA64 {
		switch c := img.At(x, y).(type) {
		case color.NRGBA:
			return widenColour(c)
		case color.NRGBA64:
			return c
		case color.NYCbCrA:
			return fromYCbCr(c.YCbCr, c.A)
		default:
			return divideByAlpha(c.RGBA())
		}
	}
}

func widenColour(c color.NRGBA) color.NRGBA64 {
	return color.NRGBA64{R: 257 * uint16(c.R), G: 257 * uint16(c.G), B: 257 * uint16(c.B), A: 257 * uint16(c.A)}
}

func fromYCbCr(c color.YCbCr, alpha uint8) color.NRGBA64 {
	r, g, b := color.YCbCrToRGB(c.Y, c.Cb, c.Cr)
	return widenColour(color.NRGBA{R: r, G: g, B: b, A: alpha})
}

func divideByAlpha(r, g, b, a uint32) color.NRGBA64 {
	if a != 0 && a != math.MaxUint16 {
		divide := func(v uint32) uint32 { return (min(v, a)*math.MaxUint16 + a/2) / a }
		r, g, b = divide(r), divide(g), divide(b)
	}
	return color.NRGBA64{R: uint16(r), G: uint16(g), B: uint16(b), A: uint16(a)}
}

// ToImage is the inverse of [FromImage], for a tensor on any device. One channel, or
// a tensor [height, width], gives an [image.Gray], and three or four an [image.NRGBA];
// U16 gives their 16-bit forms. Floats are clamped and rounded to 8 bits, with NaN as 0.
func ToImage(t *tensor.Tensor) (_ image.Image, err error) {
	const op = "ops.ToImage"
	s := begin()
	defer s.end(&err)
	s.need(op, pixelDTypes, t)
	if t.Rank() == 2 {
		t = s.Unsqueeze(t, 0)
	}
	if t.Rank() != 3 || t.Dim(0) != int(Gray) && t.Dim(0) != int(RGB) && t.Dim(0) != int(RGBA) {
		s.check(op, driver.Errorf(tensor.ErrShape, "the tensor is %v", t.Shape()).
			Check("it must be [channels, height, width] with 1, 3 or 4 channels; Select one image of a batch, and Permute channels that come last"))
	}
	if t = s.To(t, tensor.CPU); t.DType().IsFloat() {
		t = s.evaluate(op, eightBits, tensor.U8, over(t))
	}
	channels, size, bounds := t.Dim(0), t.DType().Size(), image.Rect(0, 0, t.Dim(2), t.Dim(1))
	data, err := s.Copy(s.Permute(t, 1, 2, 0)).Bytes()
	s.check(op, err)
	for i := 0; size == 2 && i < len(data); i += 2 {
		binary.BigEndian.PutUint16(data[i:], binary.NativeEndian.Uint16(data[i:]))
	}
	if channels == int(RGB) {
		data, channels = opaquePixels(data, size), int(RGBA)
	}
	switch stride := bounds.Dx() * channels * size; {
	case channels == int(Gray) && size == 1:
		return &image.Gray{Pix: data, Stride: stride, Rect: bounds}, nil
	case channels == int(Gray):
		return &image.Gray16{Pix: data, Stride: stride, Rect: bounds}, nil
	case size == 1:
		return &image.NRGBA{Pix: data, Stride: stride, Rect: bounds}, nil
	default:
		return &image.NRGBA64{Pix: data, Stride: stride, Rect: bounds}, nil
	}
}

// eightBits leaves clamping, and NaN, to the cast that follows it.
var eightBits = &formula{value: func(v []Expr) Expr { return v[0].Mul(v[0].Const(math.MaxUint8)).Round() }}

// opaquePixels adds a full alpha to pixels of three channels, each of size bytes.
func opaquePixels(colours []byte, size int) []byte {
	pixels := make([]byte, 0, len(colours)/3*4)
	for ; len(colours) > 0; colours = colours[3*size:] {
		pixels = append(append(pixels, colours[:3*size]...), "\xff\xff"[:size]...)
	}
	return pixels
}
