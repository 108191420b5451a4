package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/ingot/ingot/models/chat"
	"github.com/ingot/ingot/models/gguf"
	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/models/llama"
	"github.com/ingot/ingot/models/tokenizer"
)

// locate returns a model's folder or, if it is one, its GGUF file.
func locate(ctx context.Context, model string, options hub.Options) (fs.FS, *gguf.File, error) {
	var fileName string
	switch info, err := os.Stat(model); {
	case err == nil && !info.IsDir() && options.Revision != "":
		return nil, nil, fmt.Errorf("%s is a local file, and has no revision %q; leave the revision out, or give a hub name", model, options.Revision)
	case err == nil && !info.IsDir():
		file, err := gguf.Open(model)
		return nil, file, err
	case err != nil && strings.EqualFold(path.Ext(model), ".gguf"):
		parts := strings.SplitN(model, "/", 3)
		// A path that starts in a folder which exists is more likely mistyped than a hub name.
		if _, missing := os.Stat(parts[0]); len(parts) < 3 || !fs.ValidPath(model) || missing == nil {
			if errors.Is(err, fs.ErrNotExist) {
				err = fmt.Errorf("%w: there is no file %s; check the path, or name one on the hub as owner/model/file.gguf", hub.ErrNotFound, model)
			}
			return nil, nil, err
		}
		model, fileName = parts[0]+"/"+parts[1], parts[2]
	}
	repo, err := hub.Open(ctx, model, options)
	if err != nil {
		return nil, nil, err
	}
	if fileName == "" {
		return repo.FS(ctx), nil, nil
	}
	file, err := gguf.OpenFS(repo.FS(ctx), fileName)
	return nil, file, err
}

func (m *Model) loadGGUF(ctx context.Context, file *gguf.File, options LoadOptions) error {
	// For a small model the tokenizer takes longer than the weights, so the two are built side by side.
	var tokenizerErr error
	var building sync.WaitGroup
	metadata := file.Metadata()
	building.Go(func() { m.tokenizer, tokenizerErr = tokenizer.FromGGUF(metadata) })
	decoder, err := llama.LoadGGUF(ctx, file, llama.Options(options.placement()))
	building.Wait()
	// The decoder's error comes first, so that a foreign architecture is not refused for its tokenizer.
	if err = cmp.Or(err, tokenizerErr); err != nil {
		decoder.Release()
		return err
	}
	m.decoder, m.vocabulary, m.positions = decoder, decoder.Config().Vocabulary, decoder.Config().Positions
	m.special = ggufSpecialTokens(metadata, m.tokenizer)
	m.template, m.templateErr = chat.FromGGUF(metadata)
	return nil
}
