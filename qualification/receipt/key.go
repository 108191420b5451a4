package receipt

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// The labels of PKCS #8 and of SubjectPublicKeyInfo, in which RFC 8410 puts ed25519 keys.
const privateLabel, publicLabel = "PRIVATE KEY", "PUBLIC KEY"

// GenerateKey writes a new pair of keys as PEM, in the forms that openssl uses.
// Only its owner may read the private one. Neither file may exist already.
func GenerateKey(privatePath, publicPath string) (ed25519.PublicKey, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	privateDER, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, err
	}
	if err := createPEM(privatePath, privateLabel, privateDER, 0o600); err != nil {
		return nil, err
	}
	if err := createPEM(publicPath, publicLabel, publicDER(public), 0o666); err != nil {
		os.Remove(privatePath)
		return nil, err
	}
	return public, nil
}

func createPEM(path, label string, der []byte, mode os.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%w; a key is never replaced, so choose another name", err)
	} else if err != nil {
		return err
	}
	if err = errors.Join(pem.Encode(f, &pem.Block{Type: label, Bytes: der}), f.Sync(), f.Close()); err != nil {
		os.Remove(path)
	}
	return err
}

func publicDER(key ed25519.PublicKey) []byte {
	der, _ := x509.MarshalPKIXPublicKey(key) // It fails only for other types.
	return der
}

// KeyText returns a public key as the one line of base64 inside its PEM file.
func KeyText(key ed25519.PublicKey) string { return base64.StdEncoding.EncodeToString(publicDER(key)) }

// ReadPrivateKey reads an unencrypted ed25519 key in PEM.
func ReadPrivateKey(from io.Reader) (ed25519.PrivateKey, error) {
	return readKey[ed25519.PrivateKey](from, privateLabel, x509.ParsePKCS8PrivateKey, "make one with openssl genpkey -algorithm ed25519")
}

// ReadPublicKey reads an ed25519 key in PEM, or its [KeyText].
func ReadPublicKey(from io.Reader) (ed25519.PublicKey, error) {
	return readKey[ed25519.PublicKey](from, publicLabel, x509.ParsePKIXPublicKey, "get it from the private one with openssl pkey -pubout")
}

// readKey never quotes the file in an error, since it may be a secret.
func readKey[K any](from io.Reader, label string, parse func([]byte) (any, error), next string) (key K, err error) {
	text, err := io.ReadAll(io.LimitReader(from, 1<<16))
	if err != nil {
		return key, err
	}
	text = bytes.TrimSpace(toUTF8(text))
	der, _ := base64.StdEncoding.DecodeString(string(text))
	if block, _ := pem.Decode(text); block != nil && block.Type != label {
		return key, fmt.Errorf("it is labelled %.40q, and not %q; %s", block.Type, label, next)
	} else if block != nil {
		der = block.Bytes
	}
	parsed, _ := parse(der)
	key, ok := parsed.(K)
	if !ok {
		return key, fmt.Errorf("it is not an ed25519 %s in PEM; %s", strings.ToLower(label), next)
	}
	return key, nil
}
