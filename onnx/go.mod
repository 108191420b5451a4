module github.com/ingot/ingot/onnx

go 1.26.0

replace github.com/ingot/ingot/backend-cpu => ../backend-cpu

replace github.com/ingot/ingot/backend-cuda => ../backend-cuda

replace github.com/ingot/ingot/backend-metal => ../backend-metal

replace github.com/ingot/ingot/backend-rocm => ../backend-rocm

replace github.com/ingot/ingot/backend-vulkan => ../backend-vulkan

replace github.com/ingot/ingot/internal => ../internal

replace github.com/ingot/ingot/kernel => ../kernel

replace github.com/ingot/ingot/ops => ../ops

replace github.com/ingot/ingot/profile => ../profile

replace github.com/ingot/ingot/tensor => ../tensor

require (
	github.com/ingot/ingot/ops v0.0.0-00010101000000-000000000000
	github.com/ingot/ingot/tensor v0.0.0-00010101000000-000000000000
)

require (
	github.com/ebitengine/purego v0.11.3 // indirect
	github.com/ingot/ingot/backend-cpu v0.0.0-00010101000000-000000000000
	github.com/ingot/ingot/backend-cuda v0.0.0-00010101000000-000000000000 // indirect
	github.com/ingot/ingot/backend-metal v0.0.0-00010101000000-000000000000 // indirect
	github.com/ingot/ingot/backend-rocm v0.0.0-00010101000000-000000000000 // indirect
	github.com/ingot/ingot/backend-vulkan v0.0.0-00010101000000-000000000000 // indirect
	github.com/ingot/ingot/graph v0.0.0-00010101000000-000000000000
	github.com/ingot/ingot/internal v0.0.0-00010101000000-000000000000
	github.com/ingot/ingot/kernel v0.0.0-00010101000000-000000000000 // indirect
	github.com/ingot/ingot/profile v0.0.0-00010101000000-000000000000 // indirect
	golang.org/x/sys v0.50.0 // indirect
	google.golang.org/protobuf v1.36.12
)

replace github.com/ingot/ingot/graph => ../graph
