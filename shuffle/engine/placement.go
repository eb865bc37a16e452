package engine

import (
	"fmt"
	"slices"
)

// holderOf is the executor that must read a map's split, or else the one preferred.
func (c Config) holderOf(mapID, preferred int) int {
	if c.Placement == nil {
		return preferred
	}
	return c.Placement[mapID]
}

func (c Config) executorsHere() int {
	if c.OwnProcess {
		return 1
	}
	return c.Executors
}

func (c Config) validatePlacement(maps int) error {
	if c.Placement != nil && (len(c.Placement) != maps || slices.ContainsFunc(c.Placement, func(e int) bool { return e < 0 || e >= c.Executors })) {
		return fmt.Errorf("a placement must name one of the %d executors for each of the %d maps", c.Executors, maps)
	}
	return nil
}
