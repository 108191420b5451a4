package receipt

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const algorithm = "ed25519"

// signed returns the message. The prefix keeps a key's signature of anything else from serving here.
func (r *Receipt) signed() []byte { return []byte(formatName + " " + r.Digest) }

// Sign adds a signature of a sealed receipt's digest, unless it has one by that key.
func (r *Receipt) Sign(key ed25519.PrivateKey) error {
	if len(key) != ed25519.PrivateKeySize {
		return errors.New("the key is not an ed25519 private key; read one with ReadPrivateKey")
	}
	public := key.Public().(ed25519.PublicKey)
	signers, err := r.Signers()
	if err != nil || hasKey(signers, public) {
		return err
	}
	r.Signatures = append(r.Signatures, Signature{algorithm, KeyText(public), base64.StdEncoding.EncodeToString(ed25519.Sign(key, r.signed()))})
	return nil
}

// Signers returns the keys that signed the receipt as it now is. Whether to
// trust them is for the caller to say. A signature that does not hold is [ErrEdited].
func (r *Receipt) Signers() (keys []ed25519.PublicKey, err error) {
	if digest, _ := r.digest(); digest != r.Digest {
		return nil, fmt.Errorf("%w: the contents do not match the digest", ErrEdited)
	}
	for i, s := range r.Signatures {
		key, badKey := ReadPublicKey(strings.NewReader(s.Key))
		value, badValue := base64.StdEncoding.DecodeString(s.Value)
		if s.Algorithm != algorithm || badKey != nil || badValue != nil || !ed25519.Verify(key, r.signed(), value) {
			return nil, fmt.Errorf("%w: signature %d is not of these contents; get the file as it was signed", ErrEdited, i+1)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func hasKey(keys []ed25519.PublicKey, key ed25519.PublicKey) bool {
	return slices.ContainsFunc(keys, func(other ed25519.PublicKey) bool { return key.Equal(other) })
}
