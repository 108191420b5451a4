package plaintext

import "testing"

func TestOnlyCharactersWithGlyphsRemain(t *testing.T) {
	const text = "é 中 <b>\x1b[2J\x00\u009b\u202e\uffff\xff\r\n\t."
	if got, want := Line(text), `é 中 <b>\x1b[2J\x00\u009b\u202e\uffff`+"\ufffd"+`\r\n\t.`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := Lines("a\r\n\tb\rc"), "a\n\tb\\rc"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
