package receipt_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/qualification/receipt/internal/sample"
	"github.com/ingot/ingot/tensor/driver"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestVerifySaysWhyAReceiptIsNoEvidence(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	_, stranger, _ := ed25519.GenerateKey(nil)
	want := receipt.Requirements{Source: must(receipt.ForBuild(sample.Commit[:12])), Rung: driver.Hardware, Signers: []ed25519.PublicKey{public}}
	signed := func(key ed25519.PrivateKey, changes ...func(*receipt.Receipt)) *receipt.Receipt {
		r := sample.Receipt(t, changes...)
		if err := r.Sign(key); err != nil {
			t.Fatal(err)
		}
		return r
	}
	changed, resealed := signed(private), signed(private)
	changed.Label, resealed.Label = "other", "other"
	resealed.Seal()
	for name, c := range map[string]struct {
		r    *receipt.Receipt
		want error
	}{
		"right":            {signed(private), nil},
		"changed":          {changed, receipt.ErrEdited},
		"sealed again":     {resealed, receipt.ErrEdited},
		"unsigned":         {sample.Receipt(t), receipt.ErrUnsigned},
		"a stranger's":     {signed(stranger), receipt.ErrUnsigned},
		"a wrong value":    {signed(private, func(r *receipt.Receipt) { r.Workloads[0].Results[0].Used = 3 }), receipt.ErrFailed},
		"filtered":         {signed(private, func(r *receipt.Receipt) { r.Filter = "Exp" }), receipt.ErrFiltered},
		"masked":           {signed(private, func(r *receipt.Receipt) { r.Switches = map[string]string{"INGOT_MASK": "matrix"} }), receipt.ErrMasked},
		"the CPU's mask":   {signed(private, func(r *receipt.Receipt) { r.Switches = map[string]string{"INGOT_CPU_VECTOR": "portable"} }), nil},
		"unbound":          {signed(private, func(r *receipt.Receipt) { r.Source = receipt.Source{} }), receipt.ErrUnbound},
		"another commit":   {signed(private, func(r *receipt.Receipt) { r.Source.Commit = strings.Repeat("f", 40) }), receipt.ErrStale},
		"a tree with more": {signed(private, func(r *receipt.Receipt) { r.Source.Dirty = true }), receipt.ErrStale},
		"software":         {signed(private, func(r *receipt.Receipt) { r.Device.Kind = driver.Software }), receipt.ErrRung},
	} {
		if err := c.r.Verify(want); !errors.Is(err, c.want) || err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want only %v", name, err, c.want)
		}
	}
	if err := sample.Receipt(t, sample.Poison).Verify(want); strings.ContainsAny(err.Error(), sample.Unsafe) || strings.Contains(err.Error(), "\nPASS") {
		t.Errorf("text steers the terminal: %q", err)
	}
	for _, name := range []string{"", "sha256:", "0123456", "refs/heads/main"} {
		if _, err := receipt.ForBuild(name); err == nil {
			t.Errorf("%q was taken for a build", name)
		}
	}
}

func TestAFormatterDoesNotEditAReceipt(t *testing.T) {
	r := sample.Receipt(t, sample.Poison)
	var tree any
	if err := json.Unmarshal(must(r.JSON()), &tree); err != nil {
		t.Fatal(err)
	}
	sorted := "\ufeff" + strings.ReplaceAll(string(must(json.MarshalIndent(tree, "", "  "))), "\n", "\r\n")
	if got, err := receipt.Read(strings.NewReader(sorted)); err != nil || got.Digest != r.Digest || !receipt.Resembles([]byte(sorted)) {
		t.Errorf("with sorted keys: %v", err)
	}
	for _, more := range []string{`"os": "plan9",`, `"note": 1,`} {
		if _, err := receipt.Read(strings.NewReader(strings.Replace(sorted, "{", "{"+more, 1))); !errors.Is(err, receipt.ErrEdited) {
			t.Errorf("with %s: got %v", more, err)
		}
	}
}

func TestANewKeyIsPrivateAndReplacesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	public := must(receipt.GenerateKey("a.key", "a.pub"))
	if mode := must(os.Stat("a.key")).Mode(); mode&0o077 != 0 && runtime.GOOS != "windows" {
		t.Errorf("the key's mode is %v", mode)
	}
	for _, name := range []string{"a.key", "b.key"} {
		if _, err := receipt.GenerateKey(name, "a.pub"); !errors.Is(err, os.ErrExist) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	secret := must(os.ReadFile("a.key"))
	if !public.Equal(must(receipt.ReadPrivateKey(bytes.NewReader(secret))).Public()) || len(must(filepath.Glob("*"))) != 2 {
		t.Error("the files have changed")
	}
	if _, err := receipt.ReadPublicKey(bytes.NewReader(secret)); err == nil || !strings.Contains(err.Error(), "-pubout") {
		t.Errorf("a private key for a public one: got %v", err)
	}
}

func TestOpenSSLAgreesOnKeysAndSignatures(t *testing.T) {
	program := testenv.Program(t, "openssl")
	t.Chdir(t.TempDir())
	openssl := func(args string) []byte {
		out, err := exec.Command(program, strings.Fields(args)...).Output()
		if err != nil {
			t.Fatalf("openssl %s: %v", args, err)
		}
		return bytes.ReplaceAll(out, []byte("\r\n"), []byte("\n"))
	}
	if !bytes.HasPrefix(openssl("version"), []byte("OpenSSL 3")) {
		testenv.Missing(t, "OpenSSL 3")
	}
	must(receipt.GenerateKey("ours.key", "ours.pub"))
	if got := openssl("pkey -in ours.key -pubout"); !bytes.Equal(got, must(os.ReadFile("ours.pub"))) {
		t.Errorf("openssl derives another public key: %s", got)
	}
	openssl("genpkey -algorithm ed25519 -out theirs.key")
	public := must(receipt.ReadPublicKey(bytes.NewReader(openssl("pkey -in theirs.key -pubout"))))
	r := sample.Receipt(t)
	err := r.Sign(must(receipt.ReadPrivateKey(bytes.NewReader(must(os.ReadFile("theirs.key"))))))
	if err := errors.Join(err, r.Verify(receipt.Requirements{Signers: []ed25519.PublicKey{public}})); err != nil {
		t.Fatal(err)
	}
	os.WriteFile("message", []byte("ingot-receipt "+r.Digest), 0o666)
	os.WriteFile("signature", must(base64.StdEncoding.DecodeString(r.Signatures[0].Value)), 0o666)
	openssl("pkeyutl -verify -inkey theirs.key -rawin -in message -sigfile signature")
	if _, err := receipt.ReadPrivateKey(bytes.NewReader(openssl("genpkey -algorithm x25519"))); err == nil {
		t.Error("a key of another algorithm was accepted")
	}
}
