package model

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

var errKilled = errors.New("the process was killed")

// disk is a storage extension in memory. Like file_storage, it applies a batch whole or not at all.
type disk struct {
	component.StartFunc
	component.ShutdownFunc
	transcript *transcript
	coverage   *coverage
	// killedAt is set from a crash until the next start. What is left of the process then reaches nothing.
	killedAt atomic.Pointer[time.Time]

	mu    sync.Mutex
	files map[component.Kind]map[string][]byte
	// full makes the writes of one kind of component fail.
	full map[component.Kind]bool
	// writesToCrash, if not 0, counts down to a crash. That comes just before the last write, or just after it.
	writesToCrash   int
	crashAfterWrite bool
}

func (d *disk) kill()        { d.killedAt.CompareAndSwap(nil, new(time.Now())) }
func (d *disk) killed() bool { return d.killedAt.Load() != nil }

func (d *disk) crashAtWrite(writes int, afterWrite bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.writesToCrash, d.crashAfterWrite = writes, afterWrite
}

func (d *disk) fill(kinds ...component.Kind) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.full = map[component.Kind]bool{}
	for _, kind := range kinds {
		d.full[kind] = true
	}
}

func (d *disk) GetClient(_ context.Context, kind component.Kind, _ component.ID, _ string) (storage.Client, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.files[kind] == nil {
		d.files[kind] = map[string][]byte{}
	}
	return file{d, kind}, nil
}

// admit gives the error of a write that must not be applied. It needs mu held.
func (d *disk) admit(kind component.Kind) error {
	switch {
	case d.killed():
		return errKilled
	case d.full[kind]:
		d.coverage.note(writeFailed)
		return storage.ErrStorageFull
	case d.writesToCrash != 1:
		d.writesToCrash = max(d.writesToCrash-1, 0)
		return nil
	}
	d.writesToCrash = 0
	d.kill()
	d.transcript.add("  killed at a write of the %s, which is applied: %t", kind, d.crashAfterWrite)
	if kind == component.KindProcessor {
		d.coverage.note(killedAtProcessorWrite)
	} else {
		d.coverage.note(killedAtExporterWrite)
	}
	if d.crashAfterWrite {
		return nil
	}
	return errKilled
}

type file struct {
	disk *disk
	kind component.Kind
}

func (f file) Batch(_ context.Context, operations ...*storage.Operation) error {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	if slices.ContainsFunc(operations, func(o *storage.Operation) bool { return o.Type != storage.Get }) {
		if err := f.disk.admit(f.kind); err != nil {
			return err
		}
	}
	for _, o := range operations {
		switch values := f.disk.files[f.kind]; o.Type {
		case storage.Get:
			o.Value = bytes.Clone(values[o.Key])
		case storage.Set:
			values[o.Key] = bytes.Clone(o.Value)
		case storage.Delete:
			delete(values, o.Key)
		}
	}
	return nil
}

func (f file) Get(ctx context.Context, key string) ([]byte, error) {
	operation := storage.GetOperation(key)
	err := f.Batch(ctx, operation)
	return operation.Value, err
}

func (f file) Set(ctx context.Context, key string, value []byte) error {
	return f.Batch(ctx, storage.SetOperation(key, value))
}

func (f file) Delete(ctx context.Context, key string) error {
	return f.Batch(ctx, storage.DeleteOperation(key))
}

func (f file) Walk(ctx context.Context, visit storage.WalkFunc) error {
	f.disk.mu.Lock()
	values := maps.Clone(f.disk.files[f.kind])
	f.disk.mu.Unlock()
	var changes []*storage.Operation
	for _, key := range slices.Sorted(maps.Keys(values)) {
		operations, err := visit(key, values[key])
		if err != nil {
			return err
		}
		changes = append(changes, operations...)
	}
	return f.Batch(ctx, changes...)
}

func (file) Close(context.Context) error { return nil }
