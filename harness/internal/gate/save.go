package gate

import (
	"bytes"
	"encoding/json"
	"math"
	"path/filepath"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
	"github.com/shufflebench/shufflebench/harness/internal/output"
)

// NeedsBudget is NeedsSeconds rounded up, as one would give it to --budget.
func (o *Outcome) NeedsBudget() time.Duration {
	step := 10 * time.Second
	if o.NeedsSeconds > 120 {
		step = time.Minute
	}
	return step * time.Duration(math.Ceil(o.NeedsSeconds/step.Seconds()))
}

// Save writes base.txt, head.txt and verdict.json to dir, which must exist.
func (o *Outcome) Save(dir string) error {
	for _, side := range []verdict.Side{verdict.Base, verdict.Head} {
		var samples bytes.Buffer
		if err := o.sampler.experiment.Write(&samples, side); err != nil {
			return err
		}
		if err := output.WriteBytes(filepath.Join(dir, side.String()+".txt"), samples.Bytes()); err != nil {
			return err
		}
	}
	text, err := json.MarshalIndent(o, "", "  ")
	if err != nil {
		return err
	}
	return output.WriteBytes(filepath.Join(dir, "verdict.json"), append(text, '\n'))
}
