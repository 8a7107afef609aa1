package otlp

import (
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// stateFile keeps the newest report over a restart. Its failures are only logged, as they must not keep a report from the collector.
type stateFile struct {
	// dir is "" if nothing is kept.
	dir     string
	logger  *slog.Logger
	failing bool
}

func (f *stateFile) path() string { return filepath.Join(f.dir, "report.json") }

// load gives an empty report unless the file is the node's own. A disk image can bring another node's.
func (f *stateFile) load(node string) record.AgentReport {
	if f.dir == "" {
		return record.AgentReport{Node: node}
	}
	var report record.AgentReport
	content, err := os.ReadFile(f.path())
	if err == nil {
		err = json.Unmarshal(content, &report)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.logger.Warn("Cannot read the report from before the restart, so it is replaced", "path", f.path(), "error", err)
	}
	if err != nil || report.Node != node {
		return record.AgentReport{Node: node}
	}
	return report
}

func (f *stateFile) save(report *record.AgentReport) {
	if f.dir == "" {
		return
	}
	err := f.replace(report)
	if err != nil && !f.failing {
		f.logger.Warn("Cannot write to --state-dir, so a restart would lose what the collector does not have", "error", err)
	}
	f.failing = err != nil
}

// replace leaves the old file or the new one, even if the power fails.
func (f *stateFile) replace(report *record.AgentReport) error {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	file, err := os.Create(f.path() + ".new")
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(report), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), f.path())
}
