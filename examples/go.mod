module github.com/ingot/ingot/examples

go 1.26.0

require (
	github.com/ingot/ingot/internal v0.0.0-00010101000000-000000000000
	github.com/ingot/ingot/kernel v0.0.0-00010101000000-000000000000
	github.com/ingot/ingot/models v0.0.0-00010101000000-000000000000
	github.com/ingot/ingot/ops v0.0.0-00010101000000-000000000000
	github.com/ingot/ingot/profile v0.0.0-00010101000000-000000000000
	github.com/ingot/ingot/qualification v0.0.0-00010101000000-000000000000
	github.com/ingot/ingot/tensor v0.0.0-00010101000000-000000000000
)

require (
	github.com/ardanlabs/jinja v1.8.0 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

require (
	github.com/dlclark/regexp2/v2 v2.13.3 // indirect
	github.com/ebitengine/purego v0.11.3 // indirect
	github.com/gofrs/flock v0.13.2 // indirect
	github.com/pelletier/go-toml/v2 v2.4.3 // indirect
	github.com/ingot/ingot/backend-cpu v0.0.0-00010101000000-000000000000
	github.com/ingot/ingot/backend-cuda v0.0.0-00010101000000-000000000000 // indirect
	github.com/ingot/ingot/backend-metal v0.0.0-00010101000000-000000000000 // indirect
	github.com/ingot/ingot/backend-rocm v0.0.0-00010101000000-000000000000 // indirect
	github.com/ingot/ingot/backend-vulkan v0.0.0-00010101000000-000000000000 // indirect
	github.com/ingot/ingot/graph v0.0.0-00010101000000-000000000000
	github.com/ingot/ingot/internal/cudalike v0.0.0-00010101000000-000000000000 // indirect
	github.com/ingot/ingot/nn v0.0.0-00010101000000-000000000000
	github.com/ingot/ingot/onnx v0.0.0-00010101000000-000000000000
	golang.org/x/sys v0.50.0 // indirect
	golang.org/x/text v0.44.0 // indirect
)

replace (
	github.com/ingot/ingot/backend-cpu => ../backend-cpu
	github.com/ingot/ingot/backend-cuda => ../backend-cuda
	github.com/ingot/ingot/backend-metal => ../backend-metal
	github.com/ingot/ingot/backend-rocm => ../backend-rocm
	github.com/ingot/ingot/backend-vulkan => ../backend-vulkan
	github.com/ingot/ingot/graph => ../graph
	github.com/ingot/ingot/internal => ../internal
	github.com/ingot/ingot/internal/cudalike => ../internal/cudalike
	github.com/ingot/ingot/kernel => ../kernel
	github.com/ingot/ingot/models => ../models
	github.com/ingot/ingot/nn => ../nn
	github.com/ingot/ingot/onnx => ../onnx
	github.com/ingot/ingot/ops => ../ops
	github.com/ingot/ingot/profile => ../profile
	github.com/ingot/ingot/qualification => ../qualification
	github.com/ingot/ingot/tensor => ../tensor
)
