package nodestatereceiver

import (
	"slices"

	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
)

// filePlan is what is known of cabling_file.
type filePlan struct {
	// plan is the last that could be read, or nil. err is set while the file cannot be.
	plan *cabling.Plan
	err  error
}

// cablingFile keeps the cache's plan in step with that file.
func (c *cache) cablingFile(logger *zap.Logger) *followedFile[cabling.Plan] {
	return &followedFile[cabling.Plan]{setting: "cabling_file", path: c.config.CablingFile, logger: logger, parse: cabling.ReadPlan, use: func(plan *cabling.Plan, err error) {
		if c.setFilePlan(plan, err); err == nil {
			logger.Info("Read cabling_file; `fabricctl check` lists the rows that cannot be used", zap.String("path", c.config.CablingFile), zap.Int("bad_rows", plan.BadRows()))
		}
	}}
}

func (c *cache) setFilePlan(plan *cabling.Plan, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file.err = err; err != nil {
		return
	}
	before := make(map[string][]cabling.Row, len(c.states))
	for node := range c.states {
		before[node] = c.plannedFor(node).file
	}
	c.file.plan = plan
	for node, rows := range before {
		// A row that has only moved to another line changes nothing.
		if !slices.EqualFunc(rows, c.plannedFor(node).file, func(a, b cabling.Row) bool { a.Line = b.Line; return a == b }) {
			c.dirty.Insert(node)
		}
	}
	if len(c.dirty) > 0 {
		c.notify()
	}
}
