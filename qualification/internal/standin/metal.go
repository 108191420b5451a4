package standin

import (
	"embed"
	"testing"
)

//go:embed metal
var metalSources embed.FS

// Metal returns the stand-in for the Objective-C runtime, Foundation and Metal.
// Apple's headers cannot be had here, so it has a table of its own. The test fails
// if it leaves an object alive or an autorelease pool open.
func Metal(t testing.TB) *Library {
	t.Helper()
	l := recipe{name: "metal", sources: metalSources, preludes: []string{"msl.h", "msl_matrix.h"}}.load(t)
	before := l.Count(LiveHandles)
	t.Cleanup(func() {
		if leaked := l.Count(LiveHandles) - before; leaked != 0 {
			t.Errorf("%d Objective-C objects or pools were leaked", leaked)
		}
	})
	return l
}

// The settings of the Metal stand-in.
const (
	MetalIntelMac        Setting = "Intel Mac"             // 1 for an integrated and a discrete GPU in place of Apple's.
	MetalSystem          Setting = "macOS"                 // The major version; usually 15.
	MetalArgumentBuffers Setting = "argument buffers tier" // Usually 2.
	MetalWidth           Setting = "SIMD width"            // Of the pipelines that Apple's GPU makes; usually 32.
	MetalPipelineThreads Setting = "pipeline threads"      // The limit for a kernel that states none.
	MetalErrorCode       Setting = "command buffer error"  // The MTLCommandBufferError of [MetalFailedCommands].
)

// The faults of the Metal stand-in.
const (
	MetalFailedCommands  Fault = "failed commands"  // A command buffer ends in an error, and signals nothing.
	MetalCompilerFailure Fault = "compiler failure" // The compiler's service does not answer.
	MetalNoEvent         Fault = "no event"         // A shared event cannot be made.
)

// The counters of the Metal stand-in.
const (
	MetalEncoders Counter = "encoders"
	MetalBarriers Counter = "barriers"
	MetalBlits    Counter = "blits"
	MetalStalls   Counter = "stalls" // Times that a queue had no command buffer to give.
)
