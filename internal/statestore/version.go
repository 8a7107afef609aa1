package statestore

import (
	"context"
	"fmt"
	"strconv"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
)

// migrate brings the state to the owner's format version.
func (s *Store) migrate(ctx context.Context) error {
	version, err := s.readVersion(ctx)
	if err != nil {
		return s.wrap(err)
	}
	for ; version < s.owner.formatVersion(); version++ {
		s.owner.Logger.Info("Migrating the stored state; an older release cannot open it afterwards", zap.Int("from", version), zap.Int("to", version+1))
		if err = s.owner.Migrations[version-1](ctx, s); err == nil {
			err = s.wrap(s.writeVersion(ctx, version+1))
		}
		if err != nil {
			return fmt.Errorf("migrating the state of %s from format version %d: %w", s.owner.ID, version, err)
		}
	}
	return nil
}

// readVersion gives a new state the owner's version.
func (s *Store) readVersion(ctx context.Context) (int, error) {
	stored, err := s.client.Get(ctx, versionKey)
	if err != nil {
		return 0, err
	}
	newest := s.owner.formatVersion()
	if s.isNew = stored == nil; s.isNew {
		return newest, s.writeVersion(ctx, newest)
	}
	switch version, err := strconv.Atoi(string(stored)); {
	case err != nil || version < 1:
		return 0, fmt.Errorf("the state of %s is corrupt: its format version is %.20q; it was left as it is", s.owner.ID, stored)
	case version > newest:
		return 0, fmt.Errorf("the state of %s has format version %d, and this release reads up to %d; "+
			"it was left as it is: run the newer release that wrote it", s.owner.ID, version, newest)
	default:
		return version, nil
	}
}

func (s *Store) writeVersion(ctx context.Context, version int) error {
	return s.client.Batch(ctx, storage.SetOperation(versionKey, []byte(strconv.Itoa(version))))
}
