package dynlib

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// open looks for a bare name beside the program, in the system folder and then
// along PATH. Unlike LoadLibrary it never looks in the working directory.
func open(name string) (uintptr, error) {
	if filepath.IsAbs(name) {
		handle, err := windows.LoadLibraryEx(name, 0, windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS|windows.LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR)
		return uintptr(handle), err
	}
	handle, err := windows.LoadLibraryEx(name, 0, windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	if err == nil {
		return uintptr(handle), nil
	}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(folder) {
			if handle, err := open(filepath.Join(folder, name)); err == nil {
				return handle, nil
			}
		}
	}
	return 0, err
}

// publish has nothing to do, since a DLL names the one that each of its symbols comes from.
func publish(string) error { return nil }

func lookup(handle uintptr, symbol string) uintptr {
	address, _ := windows.GetProcAddress(windows.Handle(handle), symbol)
	return address
}
