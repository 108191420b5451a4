package tensor_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/ingot/ingot/tensor"
)

func TestDeviceNamesRoundTrip(t *testing.T) {
	for name, want := range map[string]tensor.Device{
		"cpu": tensor.CPU, "CPU:0": tensor.CPU, "cuda": tensor.CUDA(0), "rocm:2": tensor.ROCm(2), " Vulkan:1": tensor.Vulkan(1), "metal:0": tensor.Metal(0),
	} {
		var decoded tensor.Device
		if err := json.Unmarshal(must(json.Marshal(want)), &decoded); err != nil || decoded != want || must(tensor.ParseDevice(name)) != want {
			t.Errorf("%q: decoded %v (%v), want %v", name, decoded, err, want)
		}
	}
	for _, name := range []string{"", "gpu", "cuda:", "cuda:-1", "cuda:x", "cpu:1", "cuda:0:0"} {
		wantError(t, failure(tensor.ParseDevice(name)), tensor.ErrDevice)
	}
}

func TestEachWayOfNamingAnAbsentDeviceHasItsOwnError(t *testing.T) {
	x := counting(tensor.CPU, 2)
	wantError(t, failure(x.To(tensor.Vulkan(0))), tensor.ErrFeatureDisabled, "tensor.To: capability: vulkan:0", "-tags vulkan")
	wantError(t, failure(x.To(must(tensor.ParseDevice("staging:2")))), tensor.ErrDevice, "staging has 2")

	found, missing := tensor.Devices()
	if found[0].Device != tensor.CPU || !slices.ContainsFunc(found, func(d tensor.DeviceInfo) bool { return d.Device == staging1 }) {
		t.Errorf("found %v", found)
	}
	if len(missing) != 4 || missing["cuda"] == nil {
		t.Errorf("missing %v, want the four GPU backends", missing)
	}
}

func TestMovingBetweenGPUsMustBeAskedForByName(t *testing.T) {
	x := must(counting(staging, 2, 2).Transpose(0, 1))
	wantError(t, failure(x.To(staging1)), tensor.ErrDevice, "tensor.Transfer")
	y := must(tensor.Transfer(x, refusing))
	if y.Device() != refusing || y.ID() == x.ID() || !slices.Equal(y.Strides(), x.Strides()) {
		t.Errorf("transferred to %v with strides %v", y.Device(), y.Strides())
	}
	wantValues[float32](t, y, 1, 3, 2, 4)
}

func TestADeviceWorksAfterRunningOutOfMemory(t *testing.T) {
	for _, d := range []tensor.Device{tensor.CPU, staging1} {
		if err := d.SetMemoryLimit(d.Stats().InUse + 1<<20); err != nil {
			t.Fatal(err)
		}
		wantError(t, failure(tensor.Empty(d, tensor.U8, 1<<29)), tensor.ErrOutOfMemory, "536870912 bytes", "limit")
		wantValues[float32](t, counting(d, 2), 1, 2)
		if err := d.SetMemoryLimit(0); err != nil {
			t.Fatal(err)
		}
	}
}

func TestClosingADeviceInvalidatesItsTensorsAndItCanBeReopened(t *testing.T) {
	old := counting(staging1, 2)
	if err := staging1.Close(); err != nil {
		t.Fatal(err)
	}
	wantError(t, failure(tensor.ToSlice[float32](old)), tensor.ErrDevice, "closed")
	old.Release()
	wantValues[float32](t, counting(staging1, 2), 1, 2)
}
