package dist_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ingot/ingot/nn/dist"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// Under mpirun -n 4, this prints 10.
func Example() {
	ctx := context.Background()
	err := dist.Run(ctx, dist.Options{}, func(g *dist.Group) error {
		return ops.Run(ctx, func(s *ops.Scope) error {
			x := s.Full(g.Device(), tensor.F32, g.Rank()+1)
			g.AllReduce(s, x, dist.Sum)
			total, err := tensor.Item[float32](x)
			if g.Rank() == 0 {
				fmt.Println(total)
			}
			return err
		})
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: 1
}
