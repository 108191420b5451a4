// Package profiling holds the tests of counters and traces on every backend.
package profiling
