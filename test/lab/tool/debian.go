package tool

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab/internal/filelock"
)

// UnpackDebian gives a folder with the files of some of Debian's packages. They are not installed, so no service starts.
func UnpackDebian(ctx context.Context, packages ...string) (string, error) {
	cache, err := os.UserCacheDir()
	cache = filepath.Join(cache, cacheName)
	if err := errors.Join(err, os.MkdirAll(cache, 0o755)); err != nil {
		return "", err
	}
	unlock, err := filelock.Lock(cache)
	if err != nil {
		return "", err
	}
	defer unlock()

	dir := filepath.Join(cache, "debian-"+strings.Join(packages, "-"))
	if isComplete(dir) {
		return dir, nil
	}
	return dir, source{install: func(ctx context.Context, dir string) error {
		const script = `mkdir "$0" && cd "$0" && apt-get download "$@" && for file in *.deb; do dpkg -x "$file" . && rm "$file"; done`
		_, err := output(ctx, append([]string{"sh", "-ec", script, dir}, packages...)...)
		return err
	}}.installAfresh(ctx, dir)
}
