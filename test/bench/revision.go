package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// builtCheckout takes the folder of a checkout that is built, or a git revision, which it builds once into the user's cache.
func builtCheckout(ctx context.Context, name string) (lab.Checkout, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		dir, err := filepath.Abs(name)
		return lab.Checkout(dir), errors.Join(err, checkBuilt(lab.Checkout(dir)))
	}
	own, err := lab.FindCheckout()
	if err != nil {
		return "", err
	}
	commit, err := runIn(ctx, string(own), "git", "rev-parse", "--verify", "--end-of-options", name+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("it is neither a folder nor a revision of this clone: %w", err)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	checkout := lab.Checkout(filepath.Join(cache, "otelcol-cloudvision", "baseline-"+commit))
	if checkBuilt(checkout) == nil {
		return checkout, nil
	}
	log.Printf("Building %s into %s (minutes, once only)", name, checkout)
	if err := os.MkdirAll(string(checkout), 0o755); err != nil {
		return "", err
	}
	archive := checkout.Path("source.tar")
	defer os.Remove(archive)
	if _, err := runIn(ctx, string(own), "git", "archive", "--output", archive, commit); err != nil {
		return "", err
	}
	if _, err := runIn(ctx, string(checkout), "tar", "-xf", archive); err != nil {
		return "", err
	}
	return checkout, checkout.Build(ctx)
}

func checkBuilt(checkout lab.Checkout) error {
	for _, file := range []string{lab.CollectorConfig, lab.CollectorBinary} {
		if _, err := os.Stat(checkout.Path(file)); err != nil {
			return fmt.Errorf("name the top folder of a checkout in which `make build` has run: %w", err)
		}
	}
	return nil
}

// runIn gives what the program prints.
func runIn(ctx context.Context, dir, program string, args ...string) (string, error) {
	var complaints strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = dir, &complaints
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &complaints)
	}
	return strings.TrimSpace(string(output)), nil
}
