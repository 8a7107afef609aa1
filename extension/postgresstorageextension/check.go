package postgresstorageextension

import (
	"context"
	"fmt"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

var _ interface {
	fabricapi.Replica
	fabricapi.Checker
} = answerer{}

// answerer answers the questions of fabric_api.
type answerer struct {
	config *Config
	health *health
}

// Standby implements fabricapi.Replica.
func (a answerer) Standby() string { return a.health.status().whyNotLeading() }

// whyNotLeading gives "" while the components run.
func (s status) whyNotLeading() string {
	switch {
	case s.running:
		return ""
	case s.term != nil:
		return "this replica has just become the leader, and is still starting"
	case s.leaseErr != nil:
		return "this replica is a standby, and cannot ask PostgreSQL who leads; `fabricctl check` says why"
	case s.leader == "":
		return "this replica is a standby, and none leads at the moment"
	}
	return "this replica is a standby; ask the leader, " + s.leader
}

// Check implements fabricapi.Checker.
func (a answerer) Check(context.Context) []fabricapi.Check {
	s := a.health.status()
	lease := fabricapi.Check{Name: "lease", Status: fabricapi.OK}
	switch {
	case s.leaseErr != nil:
		lease.Status, lease.Detail = fabricapi.Failed, "Cannot use PostgreSQL: "+s.leaseErr.Error()
		lease.Fix = "See that the database is up, that `dsn` or the PG* variables are right, and that the role may create schemas. " +
			"Avoid restarting the leader until then, as changes wait in its memory"
	case s.term != nil:
		lease.Detail = fmt.Sprintf("%s leads the collector %q, in term %d", a.config.Replica, a.config.Name, s.number)
	case s.leader == "":
		lease.Status, lease.Detail = fabricapi.Warning, fmt.Sprintf("No replica leads the collector %q", a.config.Name)
		lease.Fix = "Ask again after `lease_duration`"
	default:
		lease.Detail = fmt.Sprintf("%s is ready to take the collector %q over from %s", a.config.Replica, a.config.Name, s.leader)
	}
	checks := []fabricapi.Check{lease}
	if s.startErr != nil {
		start := fabricapi.Check{
			Name: "start", Status: fabricapi.Failed, Detail: "This replica's last term did not begin: " + s.startErr.Error(),
			Fix: "Mend what the error names, unless it has passed. The replica tries again whenever the lease is free",
		}
		if s.leader != "" {
			start.Status = fabricapi.Warning
		}
		checks = append(checks, start)
	}
	if why := s.whyNotLeading(); why != "" {
		checks = append(checks, fabricapi.Check{Name: "components", Status: fabricapi.NotVerified, Detail: fabricapi.Sentence(why)})
	}
	return checks
}
