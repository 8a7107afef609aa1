package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

func stateFiles() []lab.StateFile { return []lab.StateFile{lab.ProcessorState, lab.ExporterState} }

// releasedEntry is a deleted Job of 16 NICs, as release 0.1.0 stores it.
func releasedEntry(file lab.StateFile, i int, end time.Time) *storage.Operation {
	uid, at := uidOf("finished", jobName(i)), end.UTC().Format(time.RFC3339Nano)
	value := fmt.Appendf(nil, `{"time":%q,"final":true,"list":"interfaces","accepted":{"macs":%q},"since":%[1]q}`,
		at, base64.StdEncoding.EncodeToString([]byte(strings.Repeat("\x02mac..", 16))))
	if file == lab.ProcessorState {
		value = fmt.Appendf(nil, `{"receiver":"k8s_job","last_time":%q,"job":{"workload":{"uid":%q,"name":%q,"namespace":"finished",`+
			`"kind":{"group":"batch","name":"Job"}},"group_by":"top_owner","base_id":%[2]q,"runs":1,"pause":{"end":%[1]q,"activated":%[1]q},"gone":%[1]q}}`,
			at, uid, jobName(i))
	}
	return storage.SetOperation("job/"+string(uid), value)
}

// fillState writes in small batches and in no order of the keys, as a collector does, since that decides how full the pages get.
func fillState(ctx context.Context, collector *lab.Collector, file lab.StateFile, operations []*storage.Operation) error {
	client, err := collector.OpenState(ctx, file)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(operations, 500) {
		err = errors.Join(err, client.Batch(ctx, batch...))
	}
	return errors.Join(err, client.Close(ctx))
}

func (b *bench) measureFinished(ctx context.Context) error {
	log.Printf("Writing the state of %d finished jobs", b.finished)
	t, err := b.startTrial(ctx, plan{jobsIn: emptyNamespace})
	if err != nil {
		return err
	}
	defer t.close()
	_, empty, err := t.restart(ctx, func() error { return nil })
	if err != nil {
		return err
	}
	first, firstHeap, err := t.restart(ctx, func() (err error) {
		for _, file := range stateFiles() {
			operations := []*storage.Operation{storage.SetOperation("format_version", []byte("1"))}
			for i := range b.finished {
				operations = append(operations, releasedEntry(file, i, time.Now().Add(-time.Duration(i)*time.Second*9/10)))
			}
			err = errors.Join(err, fillState(ctx, t.collector, file, operations))
		}
		return err
	})
	if err != nil {
		return err
	}
	b.table.add(fmt.Sprintf("First start on a released file of %d finished jobs", b.finished),
		fmt.Sprintf("%s of anonymous memory, %s of CPU", mib(firstHeap), seconds(first.cpu)), "512 MiB")

	// A file never shrinks, so the size is that of new files with the same keys.
	var size int64
	later, laterHeap, err := t.restart(ctx, func() (err error) {
		for _, file := range stateFiles() {
			values, readErr := t.collector.ReadState(ctx, file)
			var operations []*storage.Operation
			for key, value := range values {
				operations = append(operations, storage.SetOperation(key, []byte(value)))
			}
			if len(values) < b.finished {
				return fmt.Errorf("%s has kept only %d keys: %w", file, len(values), readErr)
			}
			path := t.collector.StatePath(file)
			err = errors.Join(err, os.Remove(path), fillState(ctx, t.collector, file, operations))
			if info, statErr := os.Stat(path); statErr == nil {
				size += info.Size()
			}
		}
		return err
	})
	b.table.add("Each of those jobs, and a later start",
		fmt.Sprintf("%.0f B of anonymous memory, %d B of disk; %s of CPU", (laterHeap-empty)/float64(b.finished), size/int64(b.finished), seconds(later.cpu)),
		"100 B, 400 B; 5 s")
	return err
}

// restart gives what the next process uses until it is at rest, and the peak of its anonymous memory.
// That leaves out the mapped state files, which the kernel takes back before it kills anything.
func (t *trial) restart(ctx context.Context, whileStopped func() error) (used usage, anonymous float64, err error) {
	if err := errors.Join(t.collector.Terminate(), whileStopped()); err != nil {
		return usage{}, 0, err
	}
	if err := t.collector.Launch(); err != nil {
		return usage{}, 0, err
	}
	peak := samplePeak(ctx, func() float64 { return anonymousMemory(t.collector.Process) })
	err = await(ctx, t.collector.Process, func() error {
		_, err := lab.Get(ctx, t.collector.HealthURL())
		return err
	})
	if err == nil {
		used, err = usageAtRest(ctx, t.collector.Process)
	}
	return used, peak(), err
}
