package cudalike

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestEachCardIsKnownByUUIDAndAddressButNotInJSON(t *testing.T) {
	for _, v := range []*vendor{nvidia, amd} {
		for i, info := range must(v.rig(t).driver().Devices())(t) {
			if card := info.Card; string(card.UUID[:]) != fmt.Sprintf("stand-in card %d\x00", i) || card.PCI != fmt.Sprintf("0001:4%d:03", i) {
				t.Errorf("%s is %q at %s", info.Name, card.UUID, card.PCI)
			}
			if text := string(must(json.Marshal(info))(t)); strings.Contains(text, info.Card.PCI) {
				t.Errorf("the address is in %s", text)
			}
		}
	}
}
