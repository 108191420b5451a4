package qualification

import (
	"cmp"
	"slices"

	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/qualification/internal/scrub"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor"
)

// identify adds what one process saw of the device. A fast path that any refused stays refused.
func (r *runner) identify(seen receipt.Device) {
	paths := append(seen.FastPaths, r.receipt.Device.FastPaths...)
	slices.SortFunc(paths, func(a, b receipt.FastPath) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.Refused, a.Refused))
	})
	seen.FastPaths = slices.CompactFunc(paths, func(a, b receipt.FastPath) bool { return a.Name == b.Name })
	r.receipt.Device = seen
}

func describe(info tensor.DeviceInfo) receipt.Device {
	return receipt.Device{ID: info.Device.String(), Backend: info.Device.Backend(), Info: info.Info}
}

// inspect is describe with the fast paths that the open device has checked so far.
func inspect(info tensor.DeviceInfo) receipt.Device {
	d := describe(info)
	d.Driver = scrub.Paths(d.Driver)
	opened, _ := info.Device.Driver()
	if opened, ok := opened.(*gpu.Device); ok {
		for _, p := range opened.FastPaths() {
			path := receipt.FastPath{Kind: "matrix", Name: p.Name}
			if p.Library {
				path.Kind = "blas"
			}
			if p.Refusal != nil {
				path.Refused = scrub.Text(p.Refusal.Error())
			}
			d.FastPaths = append(d.FastPaths, path)
		}
	}
	return d
}
