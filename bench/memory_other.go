//go:build !linux && !darwin

package main

import "errors"

func peakResident() (int64, error) {
	return 0, errors.New("peak memory is read on Linux and macOS only; name the other rows")
}
