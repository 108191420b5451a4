package tensor

import (
	"maps"
	"slices"
	"strings"

	"github.com/ingot/ingot/tensor/driver"
)

// A DeviceKind says how much a result on a device proves.
type DeviceKind = driver.Kind

// The kinds of device, strongest evidence first.
const (
	Hardware = driver.Hardware // The device itself.
	Software = driver.Software // A real driver that computes on the CPU.
	Emulated = driver.Emulated // The IR interpreter, or a stand-in for a driver.
)

// Capabilities are the queried facts about a device from which kernels are chosen.
type Capabilities = driver.Capabilities

// A Feature names something that a device may lack, so that it can be required or masked.
type Feature = driver.Feature

// The features. All but the last two stand for a field of [Capabilities].
const (
	FeatureSubgroups    = driver.FeatureSubgroups
	FeatureF64          = driver.FeatureF64
	FeatureI64          = driver.FeatureI64
	FeatureStorage8     = driver.FeatureStorage8
	FeatureStorage16    = driver.FeatureStorage16
	FeatureFloatAtomics = driver.FeatureFloatAtomics
	FeatureMatrix       = driver.FeatureMatrix
	FeatureBLAS         = driver.FeatureBLAS   // The vendor's library.
	FeatureReplay       = driver.FeatureReplay // Recorded command buffers and graphs.
)

// Backends returns, in order, the names of the backends that are registered or
// that a build tag would link. It loads no driver.
func Backends() []string {
	names := slices.AppendSeq(driver.Backends(), maps.Keys(taggedBackends))
	slices.Sort(names)
	return slices.Compact(names)
}

// DeviceInfo describes a device that was found.
type DeviceInfo struct {
	Device Device `json:"device"`
	driver.Info
}

// Devices loads the driver of each linked backend and lists the devices found,
// the CPU first. For each backend that has none, or that left one out, missing
// says why. A driver that crashes takes this process with it; package
// qualification/selection lists them in a child.
func Devices() (found []DeviceInfo, missing map[string]error) {
	found = []DeviceInfo{{CPU, driver.Host().Info()}}
	missing = map[string]error{}
	for _, backend := range Backends() {
		infos, err := DevicesOf(backend)
		if err != nil {
			missing[backend] = err
		}
		found = append(found, infos...)
	}
	return found, missing
}

// DevicesOf loads the driver of one of [Backends] and lists its devices. If it
// has none, or left one out, the error says why.
func DevicesOf(backend string) (found []DeviceInfo, err error) {
	if known := Backends(); !slices.Contains(known, backend) {
		return nil, driver.Errorf(ErrDevice, "there is no backend %q", backend).Check("choose among %s", strings.Join(known, ", "))
	}
	infos, err := list(backend)
	for i, info := range infos {
		found = append(found, DeviceInfo{Device{backend, i}, info})
	}
	return found, err
}

// Info opens d if need be and describes it.
func (d Device) Info() (DeviceInfo, error) {
	o, err := d.open()
	if err != nil {
		return DeviceInfo{}, driver.InOp("tensor.Device.Info", err)
	}
	return DeviceInfo{d, o.driver.Info()}, nil
}
