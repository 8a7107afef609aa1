// Package election lets components run only while their collector leads its replicas.
// The extension that elects and the components that follow it share this package, as they never import each other.
package election

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/collector/component"
)

// Elector is an extension that decides which replica leads.
type Elector interface {
	// Name is what the replicas of one collector have in common.
	Name() string
	// Enlist has the member run in each term. Members begin in the order in which they enlisted, which is
	// the Collector's own order of starting, and end in reverse.
	Enlist(member Member) error
	// RequireCluster keeps this replica from leading if the state is of another cluster than the one that find gives.
	RequireCluster(find ClusterFinder)
}

// ClusterFinder gives the UID of the cluster that a receiver watches, or "" if it may not ask.
type ClusterFinder func(ctx context.Context) (uid string, err error)

// Member is a component, as an Elector sees it.
type Member interface {
	BeginTerm(ctx context.Context, term *Term) error
	// EndTerm does nothing for a member that does not run.
	EndTerm(ctx context.Context) error
}

// Find gives the host's elector, or nil if it has none.
func Find(host component.Host) (Elector, error) {
	var found Elector
	for id, extension := range host.GetExtensions() {
		if elector, ok := extension.(Elector); ok {
			if found != nil {
				return nil, fmt.Errorf("service::extensions lists %s and another that elects a leader; keep one", id)
			}
			found = elector
		}
	}
	return found, nil
}

// ErrStandby is the answer to records that reach a replica whose components do not run. Their sender tries again.
var ErrStandby = errors.New("this replica is a standby, and only the leader takes records")
