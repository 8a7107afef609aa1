package questions

import (
	"context"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// longestWait is how long a question waits for its turn.
const longestWait = 5 * time.Second

// lane bounds how many questions of one kind are answered at once, so that many costly ones never hold up a cheap one.
type lane struct {
	// admitted has an item for each question that runs or waits, and running for each that runs.
	admitted, running chan struct{}
}

func newLane(running, waiting int) *lane {
	return &lane{admitted: make(chan struct{}, running+waiting), running: make(chan struct{}, running)}
}

// enter fails at once if too many wait already.
func (l *lane) enter(ctx context.Context) (leave func(), err error) {
	err = fabricapi.Errorf(fabricapi.Busy, "too many questions of this kind are being answered")
	select {
	case l.admitted <- struct{}{}:
	default:
		return nil, err
	}
	select {
	case l.running <- struct{}{}:
		return func() { <-l.running; <-l.admitted }, nil
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(longestWait):
	}
	<-l.admitted
	return nil, err
}
