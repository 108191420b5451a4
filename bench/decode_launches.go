package main

import (
	"context"

	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/tensor/driver"
)

// perDecodeStep is how far a replayed step of decoding raises one of a device's
// counts. If againstEager, its rival is ingot's eager step.
func perDecodeStep(name string, count func(driver.Stats) uint64, againstEager bool) work {
	return work{unit: unit{name, 1, false}, once: true, prepare: func(ctx context.Context, s *session) ([]contender, error) {
		model, err := models.Load(ctx, s.model, models.LoadOptions{Device: s.device})
		if err != nil {
			return nil, err
		}
		s.afterRow(model.Release)
		turn := func(eager bool) func() (float64, error) {
			return func() (float64, error) {
				var before, after uint64
				for _, err := range model.Generate(ctx, "The", models.GenerateOptions{MaxTokens: 3, IgnoreEOS: true, Eager: eager}) {
					if err != nil {
						return 0, err
					}
					before, after = after, count(s.device.Stats())
				}
				return float64(after - before), nil
			}
		}
		contenders := []contender{{name: "ingot", turn: turn(false)}}
		if againstEager {
			contenders = append(contenders, contender{name: "eager", turn: turn(true)})
		}
		return contenders, nil
	}}
}

func launches(s driver.Stats) uint64    { return s.Launches }
func submissions(s driver.Stats) uint64 { return s.Submits }
