package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/ingot/ingot/nn/data"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// load returns the images and the labels of the set "train" or "t10k".
func load(s *ops.Scope, folder, set string) data.Tensors {
	images, labels := s.Own(find(folder, set+"-images", "idx3-ubyte")), s.Own(find(folder, set+"-labels", "idx1-ubyte"))
	if images.Rank() != 3 || labels.Rank() != 1 || images.Dim(0) != labels.Len() || labels.Len() == 0 || images.DType() != tensor.U8 || labels.DType() != tensor.U8 {
		s.Check(fmt.Errorf("the %s images are %v %v and their labels %v %v; they must be u8 [n height width] and u8 [n]",
			set, images.DType(), images.Shape(), labels.DType(), labels.Shape()))
	}
	values, err := tensor.ToSlice[uint8](labels)
	s.Check(err)
	if most := slices.Max(values); most >= classes {
		s.Check(fmt.Errorf("the %s labels go up to %d; this model has the classes 0 to %d", set, most, classes-1))
	}
	return data.Tensors{images, s.Cast(labels, tensor.I64)}
}

// find loads a file under any of the names that its publishers and unpackers give it.
func find(folder, stem, kind string) (*tensor.Tensor, error) {
	for _, name := range []string{stem + "-" + kind, stem + "-" + kind + ".gz", stem + "." + kind, stem + "." + kind + ".gz"} {
		path := filepath.Join(folder, name)
		if info, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && (err != nil || !info.IsDir()) {
			return data.Load(path)
		}
	}
	return nil, fmt.Errorf("%s has no %s-%s, plain or .gz; give --data the folder with the four IDX files", folder, stem, kind)
}
