package nodestatereceiver

import (
	"context"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
)

// fileInterval is how often a file is looked at. The kubelet replaces a ConfigMap's files through a link, which a watch of the file would miss.
const fileInterval = 5 * time.Second

// followedFile is a file that a setting names, and that is read again when it changes.
type followedFile[T any] struct {
	setting, path string
	logger        *zap.Logger
	parse         func(io.Reader) (*T, error)
	// use is given the result of each read.
	use func(*T, error)

	// read describes the file as it was last read, and is nil after a failure.
	read    fs.FileInfo
	lastErr string
}

// start returns when the file has been read once, so that no first snapshot lacks its cables. It does nothing without a path.
func (f *followedFile[T]) start(ctx context.Context, running *sync.WaitGroup) {
	if f.path == "" {
		return
	}
	f.readIfChanged()
	running.Go(func() {
		for tick := time.Tick(fileInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				f.readIfChanged()
			}
		}
	})
}

func (f *followedFile[T]) readIfChanged() {
	info, err := os.Stat(f.path)
	if err == nil && f.read != nil && os.SameFile(info, f.read) && info.Size() == f.read.Size() && info.ModTime().Equal(f.read.ModTime()) {
		return
	}
	var content *T
	if err == nil {
		content, err = f.readFile()
	}
	if f.use(content, err); err == nil {
		f.read, f.lastErr = info, ""
	} else if f.read = nil; err.Error() != f.lastErr {
		f.lastErr = err.Error()
		f.logger.Error("Cannot read "+f.setting+"; what was last read of it stands", zap.String("path", f.path), zap.Error(err))
	}
}

// readFile unpacks a file whose name ends in .gz, since that of a large cluster does not fit in a ConfigMap as it is.
func (f *followedFile[T]) readFile() (*T, error) {
	file, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := cabling.Decompress(f.path, file)
	if err != nil {
		return nil, err
	}
	return f.parse(content)
}
