// Package distributed tests work on several devices: package dist through the stand-ins
// for NCCL and RCCL, and models whose layers are not all on one device.
package distributed
