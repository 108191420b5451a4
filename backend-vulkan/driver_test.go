package vulkan

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor/driver"
)

// TestMain makes the test binary an application that lists the registered
// backend's devices, when asked to. The loader reads its environment once.
func TestMain(m *testing.M) {
	if os.Getenv("INGOT_TEST_LIST_DEVICES") == "" {
		os.Exit(m.Run())
	}
	infos, err := driver.Lookup("vulkan").Devices()
	for _, info := range infos {
		fmt.Println(info.Kind, "subgroup", info.Capabilities.SubgroupSize)
	}
	fmt.Println(err)
}

// again runs this test binary in another environment, and returns what it prints.
func again(t *testing.T, environment []string, args ...string) string {
	t.Helper()
	command := exec.Command(os.Args[0], args...)
	command.Env = append(os.Environ(), environment...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

func listDevices(t *testing.T, environment ...string) string {
	t.Helper()
	return again(t, append(environment, "INGOT_TEST_LIST_DEVICES=1"))
}

func TestWithoutALoaderTheProgramStartsAndSaysSo(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "libvulkan.so.1")
	says(t, listDevices(t, "INGOT_VULKAN_LIBRARY="+absent), "there is no Vulkan loader", absent)
	says(t, listDevices(t, "INGOT_VULKAN_VALIDATE=perhaps"), "set it to 1 or 0")
}

func TestWhatIsMissingIsNamedWithWhatToInstall(t *testing.T) {
	validated(t)
	empty := t.TempDir()
	says(t, listDevices(t, "VK_DRIVER_FILES="+filepath.Join(empty, "none.json")), "found no driver", installAdvice())
	says(t, listDevices(t, "INGOT_VULKAN_VALIDATE=1", "VK_LAYER_PATH="+empty), validationLayer, "install")
}

func TestADeviceThatIsTooOldIsExplained(t *testing.T) {
	in := validated(t)
	name, genuine := in.adapters[0].info().Name, in.vk.GetPhysicalDeviceProperties
	in.adapters = nil
	in.vk.GetPhysicalDeviceProperties = dynlib.Func(purego.NewCallback(func(handle uintptr, p *vk.PhysicalDeviceProperties) uintptr {
		genuine.Call(handle, uintptr(unsafe.Pointer(p)))
		p.ApiVersion = vk.API_VERSION_1_1 | 73
		return 0
	}))
	err := in.findAdapters()
	if !errors.Is(err, driver.ErrDevice) {
		t.Fatal(err)
	}
	says(t, err.Error(), name+" has Vulkan 1.1.73 where 1.2 is needed", installAdvice())
}

func TestTheDeviceWorksAtEverySubgroupWidth(t *testing.T) {
	manifest := testenv.Variable(t, "INGOT_LAVAPIPE", "a recent lavapipe")
	widths := []int{4, 8, 16}
	if testing.Short() {
		widths = widths[:1]
	}
	for _, lanes := range widths {
		t.Run(fmt.Sprint(lanes), func(t *testing.T) {
			environment := []string{"VK_DRIVER_FILES=" + manifest, fmt.Sprint("LP_NATIVE_VECTOR_WIDTH=", 32*lanes)}
			says(t, listDevices(t, environment...), fmt.Sprintf("software subgroup %d\n", lanes))
			output := again(t, environment, "-test.v", "-test.run=AgreesWithTheInterpreter|LongLoop|OwnSPIRV")
			if strings.Contains(output, "SKIP") {
				t.Error(output)
			}
		})
	}
}
