// Package exported makes the ONNX files that tests and benchmarks run, with ONNX
// Runtime's answers for them, and keeps them in the user's cache folder.
package exported

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

//go:embed export.py
var script string

// Make returns a folder that holds one for each name, such as "resnet18.dynamo"; export.py describes
// them. The interpreter has the packages of scripts/requirements.txt, and is started only for what is missing.
func Make(ctx context.Context, python string, names ...string) (root string, err error) {
	if root, err = os.UserCacheDir(); err != nil {
		return "", err
	}
	root = filepath.Join(root, "ingot", "onnx-exports", fmt.Sprintf("%.8x", sha256.Sum256([]byte(script))))
	missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, err := os.Stat(filepath.Join(root, name))
		return err == nil
	})
	if err := os.MkdirAll(root, 0o777); err != nil || len(missing) == 0 {
		return root, err
	}
	if output, err := exec.CommandContext(ctx, python, append([]string{"-P", "-c", script, root}, missing...)...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("exporting %q with %q: %w\n%s", missing, python, err, output)
	}
	return root, nil
}
