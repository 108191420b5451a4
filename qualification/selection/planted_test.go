package selection

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/ingot/ingot/backend-cuda" // It loads the planted libraries.
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// withoutMain makes the tests a program that has not called Main.
const withoutMain = "INGOT_TEST_WITHOUT_MAIN"

func TestMain(m *testing.M) {
	for _, name := range []string{"alpha", "beta"} {
		if err := driver.Register(name, planted{emulator.New(emulator.Subgroup32()).Backend(), name}); err != nil {
			panic(err)
		}
	}
	if os.Getenv(withoutMain) == "" {
		qualification.Main(nil)
	}
	os.Exit(m.Run())
}

// planted is the interpreter passed off as a card, with the traits that its variable lists.
type planted struct {
	driver.Backend
	name string
}

// plant gives backends their traits, and switches off all others.
func plant(t *testing.T, traits map[string]string) {
	t.Setenv("INGOT_DISABLE", strings.Join(slices.DeleteFunc(tensor.Backends(), func(name string) bool { return traits[name] != "" }), ","))
	for name, list := range traits {
		t.Setenv("INGOT_TEST_PLANT_"+name, list)
	}
}

func (p planted) is(trait string) bool {
	return slices.Contains(strings.Fields(os.Getenv("INGOT_TEST_PLANT_"+p.name)), trait)
}

func (p planted) Devices() ([]driver.Info, error) {
	if p.is("crashes-on-load") {
		panic("planted")
	}
	infos, err := p.Backend.Devices()
	if err != nil || p.is("emulated") {
		return infos, err
	}
	infos[0].Kind, infos[0].Card.PCI = driver.Hardware, "0000:01:00"
	if p.is("new-card") {
		infos[0].Card.UUID[0] = 1
	}
	if p.is("new-driver") {
		infos[0].Driver += " 2"
	}
	return infos, nil
}

func (p planted) Open(index int) (driver.Device, error) {
	switch {
	case p.is("crashes"):
		panic("planted")
	case p.is("hangs"):
		time.Sleep(time.Hour)
	case p.is("busy"):
		return nil, driver.Errorf(driver.ErrDevice, "the card is busy")
	}
	d, err := p.Backend.Open(index)
	if p.is("wrong") {
		d = wrongDevice{d}
	}
	return d, err
}

type (
	wrongDevice struct{ driver.Device }
	wrongStream struct{ driver.Stream }
)

func (d wrongDevice) NewStream() (driver.Stream, error) {
	s, err := d.Device.NewStream()
	return wrongStream{s}, err
}

func (s wrongStream) Download(ctx context.Context, dst []byte, src driver.Buffer, offset int) error {
	err := s.Stream.Download(ctx, dst, src, offset)
	dst[len(dst)-1] ^= 0x40
	return err
}
