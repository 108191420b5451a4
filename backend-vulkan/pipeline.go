package vulkan

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"unsafe"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/internal/atomicfile"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/spirv"
	"github.com/ingot/ingot/tensor/driver"
)

// A pipeline implements [hal.Kernel].
type pipeline struct {
	device *device
	handle vk.Pipeline
}

func (p *pipeline) Free() {
	p.device.vk.DestroyPipeline.Call(uintptr(p.device.handle), uintptr(p.handle), 0)
}

func (d *device) Render(k *ir.Kernel, indirect bool) (hal.Source, error) {
	code, err := d.target.Emit(k, indirect)
	return hal.Source{Format: hal.SPIRV, Code: code, Entry: spirv.Entry}, err
}

func (d *device) Identity() string {
	p := &d.adapter.properties
	return fmt.Sprintf("vulkan %04x:%04x %x %x subgroup %d", p.VendorID, p.DeviceID, p.DriverVersion, p.PipelineCacheUUID, d.info.Capabilities.SubgroupSize)
}

func (d *device) Admit(source *hal.Source) error {
	_, err := d.admit(source)
	return err
}

func (d *device) Build(source *hal.Source, cached []byte) (hal.Kernel, []byte, error) {
	needs, err := d.admit(source)
	if err != nil {
		return nil, nil, err
	}
	if err := dump(d.instance.dump, source); err != nil {
		return nil, nil, driver.Errorf(driver.ErrValue, "cannot write to INGOT_VULKAN_DUMP: %v", err).Because(err).
			Check("set it to a folder that may be written, or unset it")
	}

	words := make([]uint32, len(source.Code)/4) // Bytes need not be aligned.
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), len(source.Code)), source.Code)
	module, err := create[vk.ShaderModule](d, "vkCreateShaderModule", d.vk.CreateShaderModule, &vk.ShaderModuleCreateInfo{
		SType: vk.STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, CodeSize: uintptr(len(source.Code)), PCode: &words[0],
	})
	defer d.vk.DestroyShaderModule.Call(uintptr(d.handle), uintptr(module), 0)
	if err != nil {
		return nil, nil, err
	}
	// A cache for each kernel lets the runtime store and evict them one by one.
	// The driver ignores data from another device or version.
	cache, err := create[vk.PipelineCache](d, "vkCreatePipelineCache", d.vk.CreatePipelineCache, &vk.PipelineCacheCreateInfo{
		SType: vk.STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO, InitialDataSize: uintptr(len(cached)), PInitialData: unsafe.SliceData(cached),
	})
	defer d.vk.DestroyPipelineCache.Call(uintptr(d.handle), uintptr(cache), 0)
	if err != nil {
		return nil, nil, err
	}

	p := &pipeline{device: d}
	info := vk.ComputePipelineCreateInfo{SType: vk.STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, Stage: d.stage(module, source.Entry, needs), Layout: d.layout}
	err = d.check("vkCreateComputePipelines", d.vk.CreateComputePipelines.Call(
		uintptr(d.handle), uintptr(cache), 1, uintptr(unsafe.Pointer(&info)), 0, uintptr(unsafe.Pointer(&p.handle))))
	switch {
	case err != nil:
		p.Free()
		return nil, nil, err
	case len(cached) > 0:
		return p, nil, nil
	}
	return p, d.cacheData(cache), nil
}

// admit refuses a source that would break a rule of Vulkan's, since a driver need not notice.
func (d *device) admit(source *hal.Source) (spirv.Interface, error) {
	tooMuch := func(format string, args ...any) error {
		return driver.Errorf(driver.ErrCapability, format, args...).Because(errors.ErrUnsupported).Check("choose the kernel by the device's capabilities")
	}
	if source.Format != hal.SPIRV {
		return spirv.Interface{}, tooMuch("Vulkan runs SPIR-V, not %s", source.Format)
	}
	needs, err := d.target.Inspect(source.Code, source.Entry)
	caps, size, most := &d.info.Capabilities, needs.Workgroup, d.adapter.properties.Limits.MaxComputeWorkGroupSize
	switch {
	case err != nil:
	case size != source.Workgroup:
		err = driver.Errorf(driver.ErrValue, "the SPIR-V module has the workgroup %v, not %v", size, source.Workgroup).Check("give the module's own local size")
	case needs.ArgumentBytes > source.ArgumentBytes:
		err = driver.Errorf(driver.ErrValue, "the SPIR-V module has %d bytes of push constants and is given %d", needs.ArgumentBytes, source.ArgumentBytes).
			Check("pass an argument for each member of its push constants")
	case size[0] > int(most[0]) || size[1] > int(most[1]) || size[2] > int(most[2]) || size[0]*size[1]*size[2] > caps.MaxWorkgroupSize:
		err = tooMuch("the workgroup %v exceeds the device's %v, or %d in all", size, most, caps.MaxWorkgroupSize)
	case needs.SharedBytes > caps.SharedMemory:
		err = tooMuch("%d bytes of shared memory exceed the device's %d", needs.SharedBytes, caps.SharedMemory)
	case source.IR != nil && source.IR.SubgroupSize != 0 && source.IR.SubgroupSize != caps.SubgroupSize:
		err = tooMuch("kernel %s needs subgroups of %d, and the device has %d", source.IR.Name, source.IR.SubgroupSize, caps.SubgroupSize)
	}
	return needs, err
}

// stage holds a module that uses subgroups to the size that the capabilities state.
func (d *device) stage(module vk.ShaderModule, entry string, needs spirv.Interface) vk.PipelineShaderStageCreateInfo {
	stage := vk.PipelineShaderStageCreateInfo{
		SType:  vk.STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
		Stage:  vk.SHADER_STAGE_COMPUTE_BIT,
		Module: module,
		PName:  dynlib.CString(entry),
	}
	lanes := d.info.Capabilities.SubgroupSize
	if !needs.Subgroups || lanes == 0 {
		return stage
	}
	if needs.Workgroup[0]%lanes == 0 {
		stage.Flags = vk.PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT
	}
	if d.adapter.takesSubgroupSize() {
		vk.Chain(&stage.PNext, &vk.PipelineShaderStageRequiredSubgroupSizeCreateInfo{RequiredSubgroupSize: uint32(lanes)},
			vk.STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO)
	}
	return stage
}

// cacheData returns what a cache holds, or nil if that is only a header or cannot be read.
func (d *device) cacheData(cache vk.PipelineCache) []byte {
	var size uintptr
	read := func(data []byte) bool {
		return vk.SUCCESS == vk.Result(d.vk.GetPipelineCacheData.Call(
			uintptr(d.handle), uintptr(cache), uintptr(unsafe.Pointer(&size)), uintptr(unsafe.Pointer(unsafe.SliceData(data)))))
	}
	if !read(nil) || size <= unsafe.Sizeof(vk.PipelineCacheHeaderVersionOne{}) {
		return nil
	}
	if data := make([]byte, size); read(data) {
		return data[:size]
	}
	return nil
}

// dump writes a module into folder, if there is one, named for its kernel and its content.
func dump(folder string, source *hal.Source) error {
	if folder == "" {
		return nil
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	name, sum := "code", sha256.Sum256(source.Code)
	if source.IR != nil {
		name = source.IR.Name
	}
	return atomicfile.WriteBytes(filepath.Join(folder, fmt.Sprintf("%.100s-%x.spv", name, sum[:8])), source.Code)
}
