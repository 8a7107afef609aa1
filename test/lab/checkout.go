package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab/internal/filelock"
)

// Checkout is the top folder of the project's source.
type Checkout string

// FindCheckout gives the checkout that the working directory is in.
func FindCheckout() (Checkout, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "builder-config.yaml")); err == nil {
			return Checkout(dir), nil
		}
	}
	return "", errors.New("the lab works only inside a checkout of otelcol-cloudvision")
}

// Path gives the full path of a file in the checkout, such as "bin/otelcol-cloudvision".
func (c Checkout) Path(relative string) string {
	return filepath.Join(string(c), relative)
}

// Build brings bin/ up to date with the source. Several processes may call it at once.
func (c Checkout) Build(ctx context.Context) error {
	unlock, err := filelock.Lock(string(c))
	if err != nil {
		return err
	}
	defer unlock()
	if output, err := exec.CommandContext(ctx, "make", "-C", string(c), "build").CombinedOutput(); err != nil {
		return fmt.Errorf("make build: %w\n%s", err, output)
	}
	return nil
}
