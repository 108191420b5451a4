// Package examples holds runnable programs, one to a folder. Its own test runs
// the programs that the manual shows.
package examples
