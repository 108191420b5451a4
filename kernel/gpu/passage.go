package gpu

import (
	"context"
	"errors"
	"slices"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// arrange cuts the commands into passages, and makes sequences of as much as the driver takes.
func (w *recorder) arrange(ctx context.Context) error {
	d := w.device
	if err := w.stream.usable(ctx); err != nil {
		return err
	}
	for rest := w.commands; len(rest) > 0; {
		n := d.fitting(rest)
		if err := w.addPassages(rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

// fitting returns how many of the commands one batch may take, which is at least one.
func (d *Device) fitting(commands []command) int {
	room := d.options.WorkBudget
	for i, c := range commands {
		if i == maxCommands || i > 0 && c.work > room {
			return i
		}
		room -= c.work
	}
	return len(commands)
}

func isCall(c command) bool { return c.product != nil }

// addPassages adds commands that fit a batch: as one sequence if it can, and
// otherwise with each call standing alone.
func (w *recorder) addPassages(commands []command) error {
	whole := newPassage(commands)
	if err := w.sequence(&whole); err != nil {
		return err
	}
	if whole.sequence != nil || !slices.ContainsFunc(commands, isCall) {
		w.passages = append(w.passages, whole)
		return nil
	}
	for len(commands) > 0 {
		n := slices.IndexFunc(commands, isCall)
		if n < 0 {
			n = len(commands)
		}
		p := newPassage(commands[:max(n, 1)])
		if n > 1 { // A single kernel starts sooner by itself.
			if err := w.sequence(&p); err != nil {
				return err
			}
		}
		w.passages, commands = append(w.passages, p), commands[len(p.commands):]
	}
	return nil
}

// newPassage sets the barriers among commands. The first is left without one.
func newPassage(commands []command) passage {
	p := passage{commands: commands}
	listed := map[*block]int{}    // Where each is in p.touches.
	unfenced := map[*block]bool{} // Those touched since the last barrier, and whether by a write.
	for i := range commands {
		c := &commands[i]
		c.launch.Barrier = slices.ContainsFunc(c.touches, func(t touch) bool {
			written, touched := unfenced[t.block]
			return written || touched && t.writes
		})
		if c.launch.Barrier {
			clear(unfenced)
		}
		for _, t := range c.touches {
			unfenced[t.block] = unfenced[t.block] || t.writes
			if at, ok := listed[t.block]; ok {
				p.touches[at].writes = p.touches[at].writes || t.writes
			} else {
				listed[t.block], p.touches = len(p.touches), append(p.touches, t)
			}
		}
		p.work, p.flagged = p.work+c.work, p.flagged || c.flagged
	}
	return p
}

// sequence gives p a sequence if the driver makes one. Its only error is the loss of the device.
func (w *recorder) sequence(p *passage) error {
	d := w.device
	sequencer, ok := w.stream.queue.hal.(hal.Sequencer)
	if !ok || d.switches.Sync || slices.Contains(d.switches.Mask, driver.FeatureReplay) {
		return nil
	}
	commands := make([]hal.Command, len(p.commands))
	for i := range p.commands {
		c := &p.commands[i]
		if step := c.product; step != nil {
			commands[i].Call = &hal.Call{Primitive: step.Primitive, Out: appendOperands(nil, step.Out), In: appendOperands(nil, step.In), Barrier: c.launch.Barrier}
		} else {
			commands[i].Launch = &c.launch
		}
	}
	switch sequence, err := sequencer.Sequence(commands); {
	case err == nil:
		if p.sequence = sequence; slices.ContainsFunc(p.commands, isCall) {
			p.touches = append(p.touches, touch{&d.workspace, true})
		}
	case errors.Is(err, driver.ErrDeviceLost):
		return d.lose(err)
	case !errors.Is(err, errors.ErrUnsupported):
		d.log.Warn("the driver cannot record some commands, and replays will launch them instead", "error", err)
	}
	return nil
}
