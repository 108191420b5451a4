package tensortest

import "github.com/ingot/ingot/profile"

// A Reporter is the part of a *testing.T that the assertions use.
type Reporter interface {
	Helper()
	Errorf(format string, args ...any)
}

// NoCopies fails the test for each line that c has seen cause a layout copy.
func NoCopies(t Reporter, c *profile.Counters) {
	t.Helper()
	noSites(t, c, profile.LayoutCopy)
}

// NoFallbacks fails the test for each line that c has seen cause a host fallback.
func NoFallbacks(t Reporter, c *profile.Counters) {
	t.Helper()
	noSites(t, c, profile.HostFallback)
}

func noSites(t Reporter, c *profile.Counters, category profile.Category) {
	t.Helper()
	for _, site := range c.Sites() {
		if site.Category == category {
			t.Errorf("%v; want none", site)
		}
	}
}

// NoStalls fails the test for each line that c has seen cause a compile or a wait
// for a device. It suits counters that were given only to steps after a warm-up.
func NoStalls(t Reporter, c *profile.Counters) {
	t.Helper()
	noSites(t, c, profile.Compile)
	noSites(t, c, profile.Wait)
}
