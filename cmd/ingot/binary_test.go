package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestABinaryThatCannotReachVulkanSaysWhyAndUsesTheCPU(t *testing.T) {
	for _, c := range []struct{ name, tags, reason string }{
		{"no tag", "", "rebuild with -tags vulkan"},
		{"no loader", "vulkan", "there is no Vulkan loader"},
	} {
		t.Run(c.name, func(t *testing.T) {
			folder := t.TempDir()
			binary := filepath.Join(folder, "ingot.exe")
			environment := append(os.Environ(), "CGO_ENABLED=0", "HF_HUB_OFFLINE=1", "INGOT_VULKAN_LIBRARY="+filepath.Join(folder, "absent"))
			expect := func(status int, want, program string, args ...string) {
				command := exec.CommandContext(t.Context(), program, args...)
				command.Env = environment
				output, err := command.CombinedOutput()
				if command.ProcessState.ExitCode() != status || !strings.Contains(string(output), want) {
					t.Fatalf("%q: %v; want status %d and %q in\n%s", args, err, status, want, output)
				}
			}
			expect(0, "", "go", "build", "-tags="+c.tags, "-o", binary, ".")
			expect(0, c.reason, binary, "devices")
			expect(1, c.reason, binary, "generate", "--model", "someone/absent", "--prompt", "x", "--device", "vulkan:0")
			expect(0, "pass", binary, "qualify", "--device", "auto", "--workload", "contract", "--match", "views/*", "--out", filepath.Join(folder, "receipt.json"))
		})
	}
}
