package kube

import "context"

// Runner runs the watches that come and go with API discovery, one for each key.
// Its zero value is ready for use, by one goroutine.
type Runner[K comparable] struct {
	stop map[K]func()
}

// Sync stops the watches whose keys are not wanted, waits for them, and then starts those that are new.
// Sync with nothing wanted stops all.
func (r *Runner[K]) Sync(ctx context.Context, wanted map[K]func(context.Context)) {
	for key, stop := range r.stop {
		if wanted[key] == nil {
			stop()
			delete(r.stop, key)
		}
	}
	if r.stop == nil {
		r.stop = map[K]func(){}
	}
	for key, run := range wanted {
		if r.stop[key] != nil {
			continue
		}
		runCtx, cancel := context.WithCancel(ctx)
		done := make(chan struct{})
		go func() {
			defer close(done)
			run(runCtx)
		}()
		r.stop[key] = func() {
			cancel()
			<-done
		}
	}
}
