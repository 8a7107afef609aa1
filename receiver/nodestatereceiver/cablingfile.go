package nodestatereceiver

import (
	"compress/gzip"
	"context"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
)

// cablingFileInterval is how often the file is looked at. The kubelet replaces a ConfigMap's files through a link, which a watch of the file would miss.
const cablingFileInterval = 5 * time.Second

// filePlan is what is known of cabling_file.
type filePlan struct {
	// plan is the last that could be read, or nil. err is set while the file cannot be.
	plan *cabling.Plan
	err  error
}

// cablingFile keeps a cache's plan in step with the file.
type cablingFile struct {
	path   string
	cache  *cache
	logger *zap.Logger
	// read describes the file as it was last read, and is nil after a failure.
	read    fs.FileInfo
	lastErr string
}

func (f *cablingFile) follow(ctx context.Context) {
	for tick := time.Tick(cablingFileInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			f.readIfChanged()
		}
	}
}

func (f *cablingFile) readIfChanged() {
	info, err := os.Stat(f.path)
	if err == nil && f.read != nil && os.SameFile(info, f.read) && info.Size() == f.read.Size() && info.ModTime().Equal(f.read.ModTime()) {
		return
	}
	var plan *cabling.Plan
	if err == nil {
		plan, err = readPlanFile(f.path)
	}
	if f.cache.setFilePlan(plan, err); err == nil {
		f.read, f.lastErr = info, ""
		f.logger.Info("Read cabling_file; `fabricctl check` lists the rows that cannot be used", zap.String("path", f.path), zap.Int("bad_rows", plan.BadRows()))
	} else if f.read = nil; err.Error() != f.lastErr {
		f.lastErr = err.Error()
		f.logger.Error("Cannot read cabling_file; the last plan that could be read stands", zap.String("path", f.path), zap.Error(err))
	}
}

// readPlanFile unpacks a file whose name ends in .gz, since the plan of a large cluster does not fit in a ConfigMap as it is.
func readPlanFile(path string) (*cabling.Plan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var content io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		if content, err = gzip.NewReader(file); err != nil {
			return nil, err
		}
	}
	return cabling.ReadPlan(content)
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
