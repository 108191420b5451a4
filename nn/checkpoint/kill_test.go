package checkpoint

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/ingot/ingot/nn/internal/nntest"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

const childVariable = "INGOT_TEST_CHECKPOINT"

func TestARunKilledAtAnyMomentResumesToTheSameBits(t *testing.T) {
	if path := os.Getenv(childVariable); path != "" {
		trainUntilKilled(t, path)
		return
	}
	folder := t.TempDir()
	path := filepath.Join(folder, "run")
	unfinished := func() int {
		names, _ := filepath.Glob(filepath.Join(folder, "*.tmp"))
		return len(names)
	}
	// Every other child is killed once it has begun to write, until one has been caught at that.
	for round := 0; round < 6 || unfinished() == 0; round++ {
		if round == 200 {
			t.Fatal("no child was killed during a save")
		}
		before := unfinished()
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
		child.Env = append(os.Environ(), childVariable+"="+path)
		output, err := child.StdoutPipe()
		if err == nil {
			err = child.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		line, _ := bufio.NewReader(output).ReadString('\n')
		if round%2 == 0 {
			time.Sleep(time.Duration(round) * 300 * time.Microsecond)
		} else {
			for start := time.Now(); unfinished() == before && time.Since(start) < time.Second; {
			}
		}
		child.Process.Kill()
		if child.Wait(); line != "saved\n" {
			t.Fatalf("child %d printed %q", round, line)
		}
	}
	nntest.Run(t, func(s *ops.Scope) {
		c := newCourse(s)
		Load(s, path, c.parts())
		end := c.step + 3
		nntest.Agree(t, c.trainUntil(s, end, nil).state(s), newCourse(s).trainUntil(s, end, nil).state(s), 0)
	})
}

func trainUntilKilled(t *testing.T, path string) {
	nntest.Run(t, func(s *ops.Scope) {
		c := newCourse(s)
		parts := c.parts()
		parts["ballast"] = s.Zeros(tensor.CPU, tensor.U8, 1<<20) // Makes a save last.
		Resume(s, path, parts)
		c.trainUntil(s, c.step+1000, func() {
			Save(s, path, parts)
			fmt.Println("saved")
		})
	})
}
