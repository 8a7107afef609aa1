package postgresstorageextension

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// lossIsShown is how long a loss of commits is worth a warning.
const lossIsShown = 24 * time.Hour

const fixClusterUnknown = "Give its account a Role in kube-system that may get namespaces"

// answerer answers the questions of fabric_api.
type answerer struct {
	config *Config
	health *health
}

func (a answerer) register(host component.Host, id component.ID) (unregister func()) {
	return fabricapi.Register(host, component.KindExtension, id, fabricapi.Answerer{Checks: []fabricapi.CheckFunc{a.Check}, Replica: a})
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
	case s.clusterErr != nil:
		return "this replica does not lead, as " + s.clusterErr.Error()
	case s.leader == "":
		return "this replica is a standby, and none leads at the moment"
	}
	return "this replica is a standby; ask the leader, " + s.leader
}

func (a answerer) Check(context.Context) []fabricapi.Check {
	s := a.health.status()
	lease := fabricapi.Check{Name: "lease", Status: fabricapi.OK}
	switch {
	case s.leaseErr != nil:
		lease.Status, lease.Detail = fabricapi.Failed, "Cannot use PostgreSQL: "+s.leaseErr.Error()
		lease.Fix = "See that the database is up, that `dsn` (chart: `postgres.existingSecret`) or the PG* variables are right, and that the role may create schemas. " +
			"Avoid restarting the leader until then, as changes wait in its memory"
	case s.clusterErr != nil:
		lease.Status, lease.Detail = fabricapi.Failed, "This replica does not lead, as "+s.clusterErr.Error()
		lease.Fix = "See that the API server can be reached"
		if errors.Is(s.clusterErr, errOtherCluster) {
			lease.Fix = "Give this cluster a `name` (chart: `postgres.name`) of its own. If it replaces the other cluster, delete that name's row from the table postgres_storage.clusters"
		} else if errors.Is(s.clusterErr, errClusterUnknown) {
			lease.Fix = fixClusterUnknown
		}
	case s.term != nil:
		lease.Detail = fmt.Sprintf("%s leads the collector %q, in term %d", a.config.Replica, a.config.Name, s.number)
	case s.leader == "":
		lease.Status, lease.Detail = fabricapi.Warning, fmt.Sprintf("No replica leads the collector %q", a.config.Name)
		lease.Fix = "Ask again after `lease_duration`"
	default:
		lease.Detail = fmt.Sprintf("%s is ready to take the collector %q over from %s", a.config.Replica, a.config.Name, s.leader)
	}
	checks := append([]fabricapi.Check{lease}, s.checkState()...)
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

// checkState says why the stored state may not be what it seems.
func (s status) checkState() (checks []fabricapi.Check) {
	if s.clusterUnchecked {
		checks = append(checks, fabricapi.Check{
			Name: "cluster", Status: fabricapi.NotVerified,
			Detail: "This replica may not get the namespace kube-system, so it cannot tell whether another cluster has the same `name`",
			Fix:    fixClusterUnknown,
		})
	}
	if !s.lostAt.IsZero() && time.Since(s.lostAt) < lossIsShown {
		check := fabricapi.Check{
			Name: "failover", Status: fabricapi.Warning, Fix: "Have PostgreSQL replicate synchronously",
			Detail: "PostgreSQL had lost commits at " + s.lostAt.UTC().Format(time.RFC3339) + ", and the state was written again",
		}
		if s.lostForGood {
			check.Detail = "PostgreSQL had lost commits at " + s.lostAt.UTC().Format(time.RFC3339) + ", and too many to write them again"
		}
		checks = append(checks, check)
	}
	return checks
}
