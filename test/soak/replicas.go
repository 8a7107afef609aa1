package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// startPair makes two replicas on a new PostgreSQL.
func (s *soak) startPair(ctx context.Context, options lab.CollectorOptions) (err error) {
	if s.database, err = lab.StartPostgres(ctx); err != nil {
		return err
	}
	for name, replica := range map[string]**lab.Collector{"first": &s.collector, "second": &s.standby} {
		own := options
		own.Overrides = append([]string{lab.OnPostgres(s.database.DSN(), name)}, options.Overrides...)
		if *replica, err = lab.NewCollector(ctx, own); err == nil {
			err = (*replica).Start(ctx)
		}
		if err != nil {
			return err
		}
	}
	return s.awaitTakeover(ctx, s.collector, s.standby)
}

// awaitTakeover makes the candidate that comes to lead the collector.
func (s *soak) awaitTakeover(ctx context.Context, candidates ...*lab.Collector) error {
	err := lab.WaitFor(ctx, func(ctx context.Context) error {
		for _, candidate := range candidates {
			if candidate.Leads(ctx) {
				if candidate == s.standby {
					s.collector, s.standby = s.standby, s.collector
				}
				return nil
			}
		}
		return errors.New("no replica has taken over")
	})
	s.uptime = append(s.uptime, stretch{from: time.Now()})
	return err
}

// strikeLeader is killCollector for two replicas. It leaves both running.
func (s *soak) strikeLeader(ctx context.Context, until time.Time) error {
	random := s.random(killStream)
	for pause(ctx, life(random), until) {
		if !s.collector.Running() || !s.standby.Running() {
			return errCollectorDied
		}
		var err error
		switch old := s.collector; random.IntN(5) {
		case 0:
			err = s.crashDatabase(ctx, random)
		case 1:
			s.endUptime()
			s.freezes++
			s.say("SIGSTOP until the standby leads")
			old.Freeze()
			err = s.awaitTakeover(ctx, s.standby)
			pause(ctx, seconds(random, 0, 5), until)
			old.Wake()
		default:
			var signal string
			if signal, err = s.stopCollector(random); err == nil {
				s.say("%s, down until the standby leads", signal)
				err = errors.Join(s.awaitTakeover(ctx, s.standby), old.Start(ctx))
			}
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// crashDatabase excuses nothing, as changes wait in the leader. That gets the time to save them before its next fault.
func (s *soak) crashDatabase(ctx context.Context, random *rand.Rand) error {
	const timeToDrain = 15 * time.Second
	down := seconds(random, 0, 25)
	s.outages++
	s.say("PostgreSQL crashes, down for %s", down.Round(100*time.Millisecond))
	s.database.Crash()
	pause(ctx, down, time.Now().Add(down))
	if err := s.database.Start(ctx); err != nil {
		return err
	}
	if pause(ctx, timeToDrain, time.Now().Add(timeToDrain)); !s.collector.Leads(ctx) {
		return errors.New("the leader has not kept its term over the outage")
	}
	return nil
}
