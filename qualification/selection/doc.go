// Package selection chooses the device to run on, on a machine whose drivers cannot be trusted.
//
// Each backend is listed in a child process with a time limit. Hardware that has
// what the program needs is then checked and timed, each device in another
// child, and the fastest wins; the CPU competes on the same terms. Every device
// that was passed over, and every backend without one, comes with a reason.
//
// Children need [github.com/ingot/ingot/qualification.Main] to be called
// first in main; its argument may be nil. Without it the same steps run in this
// process, with no protection, and the report says so.
package selection
