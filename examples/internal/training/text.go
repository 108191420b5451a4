package training

import (
	"fmt"
	"os"
	"strings"

	"github.com/ingot/ingot/internal/textfile"
	"github.com/ingot/ingot/nn/data"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// ReadText returns a file of UTF-8 or UTF-16, with Unix's line ends.
func ReadText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := textfile.Read(f)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), nil
}

// Split cuts tokens into windows of a length, and holds the last tenth out for validation.
func Split(s *ops.Scope, ids []int, length int) (train, validation data.Windows) {
	held := len(ids) / 10
	if length < 1 || held <= length {
		s.Check(fmt.Errorf("the text has %d tokens and the context is %d; the context must be positive, and less than a tenth of the text", len(ids), length))
	}
	tokens := s.Cast(s.Own(tensor.FromSlice(ids, len(ids))), tensor.I32)
	parts := s.SplitWithSizes(tokens, []int{len(ids) - held, held}, 0)
	return data.Windows{Tokens: parts[0], Length: length}, data.Windows{Tokens: parts[1], Length: length}
}

// MeanLoss returns the mean over an epoch's examples of a loss that is the mean over a batch's. It records no gradients.
func MeanLoss(s *ops.Scope, loader *data.Loader, loss func(*ops.Scope, data.Batch) *tensor.Tensor) (mean float64) {
	s.NoGrad(func() {
		for batch := range loader.Batches(s) {
			value, err := tensor.Item[float32](loss(s, batch))
			s.Check(err)
			mean += float64(value) * float64(batch[0].Dim(0)) / float64(loader.Dataset.Len())
		}
	})
	return mean
}
