// Package gen holds the programs that write the CPU backend's assembly, one for
// each package that has any for amd64, and neon for all that have any for arm64. It is a module of its own, outside the workspace,
// so that users of the backend do not depend on avo. Run them with go generate
// in the backend's module.
package gen
