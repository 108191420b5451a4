// Classify labels JPEG images with a ResNet-18 that was exported from PyTorch:
//
//	python examples/classify/export.py resnet18.onnx
//	go run ./examples/classify --model resnet18.onnx photo.jpg
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"log"
	"math"
	"os"
	"strings"

	"github.com/ingot/ingot/onnx"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func main() {
	log.SetFlags(0)
	var options onnx.Options
	path := flag.String("model", "resnet18.onnx", "the `file` that export.py wrote")
	flag.TextVar(&options.Device, "device", tensor.CPU, "cpu, vulkan:0 and so on")
	if flag.Parse(); flag.NArg() == 0 {
		fmt.Fprintln(os.Stderr, "usage: classify [--model FILE] [--device D] IMAGE.jpg...")
		os.Exit(2)
	}
	ctx := context.Background()
	model, err := onnx.Load(ctx, *path, options)
	if err != nil {
		log.Fatalf("%v\nexamples/classify/export.py makes the model", err)
	}
	defer model.Release()
	for _, name := range flag.Args() {
		if err := classify(ctx, model, name, os.Stdout); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}

// classify prints the five likeliest labels of an image.
func classify(ctx context.Context, model *onnx.Model, name string, w io.Writer) error {
	picture, err := decode(name)
	if err != nil {
		return err
	}
	labels := strings.Split(model.Info().Metadata["labels"], "\n")
	return ops.Run(ctx, func(s *ops.Scope) error {
		logits := model.Run(s, map[string]*tensor.Tensor{"image": prepare(s, picture)})["logits"]
		if logits.Len() != len(labels) {
			return fmt.Errorf("the model has %d logits and %d labels; make it with export.py", logits.Len(), len(labels))
		}
		best, which := s.TopK(s.Softmax(logits, -1), 5, -1, ops.TopKOptions{})
		chances, err := tensor.ToSlice[float32](best)
		s.Check(err)
		classes, err := tensor.ToSlice[int64](which)
		s.Check(err)
		fmt.Fprintln(w, name)
		for i, class := range classes {
			fmt.Fprintf(w, "%6.1f%%  %s\n", 100*chances[i], labels[class])
		}
		return nil
	})
}

func decode(name string) (*image.RGBA, error) {
	file, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	picture, err := jpeg.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	return upright(picture, orientation(file)), nil
}

// prepare does what the model's authors did: it scales the shorter side to 235,
// takes the middle 224 × 224, and standardises each colour as ImageNet's are.
func prepare(s *ops.Scope, picture *image.RGBA) *tensor.Tensor {
	const shorter, side = 235, 224
	height, width := picture.Rect.Dy(), picture.Rect.Dx()
	x := s.Own(tensor.FromSlice(picture.Pix, 1, height, width, 4))
	x = s.Cast(s.Permute(s.Narrow(x, 3, 0, 3), 0, 3, 1, 2), tensor.F32)

	least := max(min(height, width), 1)
	size := []int{height * shorter / least, width * shorter / least}
	x = s.Clamp(s.Interpolate(x, ops.InterpolateOptions{Size: size, Mode: ops.InterpolateBicubic, Antialias: true}), 0, 255)
	for i, n := range size {
		x = s.Narrow(x, 2+i, int(math.RoundToEven(float64(n-side)/2)), side)
	}
	mean := s.Own(tensor.FromSlice([]float32{0.485, 0.456, 0.406}, 3, 1, 1))
	deviation := s.Own(tensor.FromSlice([]float32{0.229, 0.224, 0.225}, 3, 1, 1))
	return s.Div(s.Sub(s.DivScalar(x, 255), mean), deviation)
}
