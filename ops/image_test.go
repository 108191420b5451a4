package ops_test

import (
	"fmt"
	"image"
	"image/color"
	"log"
	"math"
	"reflect"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func ExampleFromImage() {
	img := image.NewNRGBA(image.Rect(0, 0, 2, 1))
	img.Set(0, 0, color.NRGBA{R: 255, G: 51, A: 255})
	x, err := ops.FromImage(img, ops.RGB, tensor.F32)
	if err != nil {
		log.Fatal(err)
	}
	defer x.Release()
	fmt.Println(x.Shape())
	fmt.Println(tensor.ToSlice[float32](x))
	// Output:
	// [3 1 2]
	// [1 0 0.2 0 0 0] <nil>
}

// A foreignImage is of no type that package image has.
type foreignImage struct{ image.Image }

func TestFromImageGivesStraightColoursOfEveryKindOfImage(t *testing.T) {
	dot := image.Rect(-3, 7, -2, 8)
	premultiplied := &image.RGBA{Pix: []byte{51, 17, 0, 51}, Stride: 4, Rect: dot}
	for _, c := range []struct {
		img  image.Image
		want []uint8
	}{
		{&image.Gray{Pix: []byte{9}, Stride: 1, Rect: dot}, []uint8{9, 9, 9, 255}},
		{&image.Gray16{Pix: []byte{0, 200}, Stride: 2, Rect: dot}, []uint8{1, 1, 1, 255}},
		{premultiplied, []uint8{255, 85, 0, 51}},
		{foreignImage{premultiplied}, []uint8{255, 85, 0, 51}},
		{&image.NRGBA{Pix: []byte{1, 2, 3, 0}, Stride: 4, Rect: dot}, []uint8{1, 2, 3, 0}},
		{&image.YCbCr{Y: []byte{100}, Cb: []byte{128}, Cr: []byte{178}, YStride: 1, CStride: 1, Rect: dot}, []uint8{170, 64, 100, 255}},
		{&image.Paletted{Pix: []byte{1}, Stride: 1, Rect: dot, Palette: color.Palette{color.Black, color.NRGBA{4, 5, 6, 1}}}, []uint8{4, 5, 6, 1}},
	} {
		t.Run(fmt.Sprintf("%T", c.img), func(t *testing.T) { wantValues(t, must(ops.FromImage(c.img, ops.RGBA, tensor.U8)), c.want...) })
	}
	wantValues[uint8](t, must(ops.FromImage(premultiplied, ops.Gray, tensor.U8)), 126)
	whole := &image.Gray{Pix: []byte{1, 2, 3, 4, 5, 6, 7, 8, 9}, Stride: 3, Rect: image.Rect(0, 0, 3, 3)}
	wantValues[uint8](t, must(ops.FromImage(whole.SubImage(image.Rect(1, 1, 3, 3)), ops.Gray, tensor.U8)), 5, 6, 8, 9)
}

func TestImagesSurviveTheRoundTrip(t *testing.T) {
	pixels := make([]byte, 256)
	for i := range pixels {
		pixels[i] = byte(i)
	}
	bounds := image.Rect(0, 0, 8, 4)
	try := func(img image.Image, channels ops.Channels, d tensor.DType) {
		if got := must(ops.ToImage(must(ops.FromImage(img, channels, d)))); !reflect.DeepEqual(got, img) {
			t.Errorf("through %v: got %v, want %v", d, got, img)
		}
	}
	for _, d := range []tensor.DType{tensor.U8, tensor.F16, tensor.F32, tensor.F64} {
		try(&image.NRGBA{Pix: pixels[128:], Stride: 32, Rect: bounds}, ops.RGBA, d)
		try(&image.Gray{Pix: pixels[:32], Stride: 8, Rect: bounds}, ops.Gray, d)
	}
	try(&image.NRGBA64{Pix: pixels, Stride: 64, Rect: bounds}, ops.RGBA, tensor.U16)
	try(&image.Gray16{Pix: pixels[:64], Stride: 16, Rect: bounds}, ops.Gray, tensor.U16)
}

func TestToImageRoundsAndClamps(t *testing.T) {
	x := must(tensor.FromSlice([]float64{-1, 2, math.NaN(), math.Inf(1), 0.999, 0.01}, 3, 1, 2))
	if got, want := must(ops.ToImage(x)).(*image.NRGBA).Pix, []byte{0, 0, 255, 255, 255, 255, 3, 255}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestImageConversionsRefuseBadInput(t *testing.T) {
	dot := image.Rect(0, 0, 1, 1)
	for _, img := range []image.Image{nil, (*image.RGBA)(nil), &image.Gray{Rect: dot}, image.NewPaletted(dot, nil)} {
		wantError(t, failure(ops.FromImage(img, ops.RGB, tensor.U8)), tensor.ErrValue, "ops.FromImage")
	}
	wantError(t, failure(ops.FromImage(image.Black, ops.RGB, tensor.U8)), tensor.ErrShape, "ops.FromImage")
	wantError(t, failure(ops.FromImage(image.NewGray(dot), 2, tensor.U8)), tensor.ErrValue, "2 channels")
	wantError(t, failure(ops.FromImage(image.NewGray(dot), ops.RGB, tensor.I32)), tensor.ErrDType, "i32")
	wantError(t, failure(ops.ToImage(nil)), tensor.ErrValue, "ops.ToImage")
	wantError(t, failure(ops.ToImage(must(tensor.Zeros(tensor.CPU, tensor.U8, 5, 5, 3)))), tensor.ErrShape, "Permute")
}
