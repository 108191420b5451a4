package safetensors

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ingot/ingot/internal/textfile"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// addIndex takes each tensor from the shard that the index names, and nothing else.
func (f *File) addIndex(name string, openFile opener) error {
	file, shown, err := openFile(name)
	if err != nil {
		return err
	}
	defer file.Close()
	var index struct {
		WeightMap map[string]string `json:"weight_map"`
	}
	text, err := textfile.Read(file)
	if err == nil {
		err = textfile.Unmarshal(text, &index)
	}
	if err != nil {
		return driver.Within(shown, driver.Errorf(tensor.ErrFormat, "it is not a valid index: %v", err).Because(err))
	}
	if index.WeightMap == nil {
		return driver.Within(shown, driver.Errorf(tensor.ErrFormat, "it has no weight_map").Check("open the file named model.safetensors.index.json"))
	}
	shards := map[string]*shard{}
	for _, tensorName := range slices.Sorted(maps.Keys(index.WeightMap)) {
		shardName := path.Clean(index.WeightMap[tensorName])
		if !filepath.IsLocal(shardName) || strings.Contains(shardName, `\`) {
			return driver.Within(shown, damaged("shard %q is outside the index's folder", index.WeightMap[tensorName]))
		}
		if shards[shardName] == nil {
			if shards[shardName], err = f.addShard(shardName, openFile); errors.Is(err, fs.ErrNotExist) {
				return driver.Within(shown, driver.Errorf(tensor.ErrFormat, "shard %q is missing", shardName).Because(err).Check("get every file that the index lists"))
			} else if err != nil {
				return err
			}
		}
		if _, ok := shards[shardName].entries[tensorName]; !ok {
			return driver.Within(shown, damaged("it puts tensor %q in %q, which does not have it", tensorName, shardName))
		}
		f.tensors[tensorName] = shards[shardName]
	}
	return nil
}
