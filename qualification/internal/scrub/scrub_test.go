package scrub

import "testing"

func TestFoldersAndNamesGoAndTheRestStays(t *testing.T) {
	s := newScrubber([]string{`C:\Users\Ada Byron`, "/"}, []string{"rig7.example.com", "rig7", ""}, []string{"ada", "zoë", "user"})
	for text, want := range map[string]string{
		"\t/home/ada/src/ingot/run.go:12 +0x1d":      "\t…/run.go:12 +0x1d",
		`open "/opt/rocm/lib/libhip.so": denied`:     `open "…/libhip.so": denied`,
		`at C:\Users\Ada Byron\go\main.go:7`:         `at …/main.go:7`,
		"C:/Users/Ada Byron/go/main.go:7":            "…/main.go:7",
		"PATH=/srv/a/bin:/srv/b/sbin":                "PATH=…/bin:…/sbin",
		"ada@RIG7.example.com, zoë zoë on rig7":      "<user>@<host>, <user> <user> on <host>",
		"HOME is /home/ada":                          "HOME is …/<user>",
		"Add/f32/3x17/stepped: 1 / 2 on the adapter": "Add/f32/3x17/stepped: 1 / 2 on the adapter",
		"bad \xff byte":                              "bad \ufffd byte",
	} {
		if got := s.text(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestSecretsAndCardsUUIDsGo(t *testing.T) {
	t.Setenv("HF_TOKEN", "hf_made_up")
	t.Setenv("MAX_TOKENS", "20")
	const text = "hf_made_up 20 GPU-8932f937-d72c-4106-c12f-20bd9faed9f6,GPU-ab12 a GPU-friendly 8932f937-d72c-4106-c12f-20bd9faed9f6"
	if got, want := Text(text), "<secret> 20 <uuid>,<uuid> a GPU-friendly <uuid>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
