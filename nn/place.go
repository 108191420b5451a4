package nn

import (
	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// Place moves a layer to a device with [To], and returns a layer that first transfers its input
// there. So one model can span several devices, of any vendors. The names of its parts do not change.
//
// The result stays on the device, and gradients flow back across the transfer. Both directions
// are counted by [ops.Count]. Layers that share a parameter must be on one device.
func Place(s *ops.Scope, layer Layer, device tensor.Device) Layer {
	if layer == nil {
		fail.Value(s, "nn.Place", "for the transfer alone, place an empty Sequential", "the layer is nil")
	}
	p := &placed{Layer: layer, PlacedOn: s.Keep(s.Own(tensor.Empty(device, tensor.U8, 0)))}
	To(s, p, device)
	return p
}

type placed struct {
	Layer Layer `nn:",inline"`
	// PlacedOn has no elements. As a buffer, it follows the layer through any later To.
	PlacedOn *tensor.Tensor `nn:",transient"`
}

func (p *placed) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	return s.Block(func() *tensor.Tensor { return p.Layer.Forward(s, s.Transfer(x, p.PlacedOn.Device())) })
}
