// Package layering has no code: its tests hold the workspace to the order of its modules.
package layering
