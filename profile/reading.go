package profile

// A Reading is the totals of a [Counters] at one time.
type Reading struct {
	Operations       uint64 `json:"operations"`
	HostFallbacks    uint64 `json:"host_fallbacks"`
	ContiguousCopies uint64 `json:"contiguous_copies"`
	// Allocations counts new tensors, whether or not a cache supplied their memory.
	Allocations    uint64 `json:"allocations"`
	AllocatedBytes uint64 `json:"allocated_bytes"`
	// These are the bytes moved to a device, from one, and directly between two.
	UploadedBytes   uint64 `json:"uploaded_bytes"`
	DownloadedBytes uint64 `json:"downloaded_bytes"`
	PeerBytes       uint64 `json:"peer_bytes"`
	Compiles        uint64 `json:"compiles"` // Kernels built or read from disk.
	Syncs           uint64 `json:"syncs"`    // Times the host had to wait for a device.
}

// Since returns what was counted between an earlier reading and r.
func (r Reading) Since(earlier Reading) Reading {
	before := earlier.fields()
	for i, n := range r.fields() {
		*n -= *before[i]
	}
	return r
}

func (r *Reading) fields() [10]*uint64 {
	return [...]*uint64{
		&r.Operations, &r.HostFallbacks, &r.ContiguousCopies, &r.Allocations, &r.AllocatedBytes,
		&r.UploadedBytes, &r.DownloadedBytes, &r.PeerBytes, &r.Compiles, &r.Syncs,
	}
}
