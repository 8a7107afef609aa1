package pods

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// CarryOver takes from the pod's previous version what Kubernetes forgets or takes back.
func (p *Pod) CarryOver(last *Pod, now time.Time) {
	p.Start = cmp.Or(last.Start, p.Start)
	p.Multus = p.Multus.CarryOver(last.Multus, p.Active())
	// Once the pod is being deleted, a container that ends may have been stopped.
	knowsWork := last.DeletionTime != 0 || p.DeletionTime != 0 && last.work != workUnfinished
	if knowsWork {
		p.work = last.work
	}
	before, problem := last.Extras().Problem, p.Extras().Problem
	switch {
	case last.Phase.Ended():
		// The first result stands: a restarted kubelet has been known to reject pods that had completed.
		p.Phase, p.End, problem = last.Phase, cmp.Or(last.End, p.End), before
	case p.Phase.Ended():
		if p.End = cmp.Or(p.End, UnixTimeOf(now)); knowsWork {
			p.Phase = p.PhaseOnceDeleted()
		}
	case last.Phase == record.PodRunning:
		// A pod whose sandbox is rebuilt, as after a reboot, is Pending again and still has its node.
		p.Phase = record.PodRunning
	case problem.Container == before.Container && (problem.Reason == before.Reason && !last.Extras().BackingOff ||
		p.Extras().BackingOff && problem.Reason == record.ImagePullTimeout && aboutImage(before.Reason)):
		// Only the message changed, or a back-off's message left out the cause. Neither must make a new snapshot.
		problem = before
	}
	if problem != p.Extras().Problem {
		p.ensureExtra().Problem, p.ensureExtra().BackingOff = problem, last.Extras().BackingOff
	}
	// A pod stays in its group, even if it loses the label.
	if last.InGroup() && !p.InGroup() {
		p.ensureExtra().Group = last.Extra.Group
	}
}

func (p *Pod) ensureExtra() *Extra {
	if p.Extra == nil {
		p.Extra = &Extra{}
	}
	return p.Extra
}

// Expire ends a pod that has outlived its deletionTimestamp, as one on a lost node does for ever, and reports whether it did.
func (p *Pod) Expire(now time.Time) bool {
	if p.Phase.Ended() || p.DeletionTime == 0 || now.Before(p.DeletionTime.Time()) {
		return false
	}
	p.Phase, p.End = p.PhaseOnceDeleted(), p.DeletionTime
	return true
}

// Equal reports whether p and other would be reported alike.
func (p *Pod) Equal(other *Pod) bool {
	if p.Core != other.Core || !p.Multus.Equal(other.Multus) {
		return false
	}
	a, b := p.Extras(), other.Extras()
	return a.Problem == b.Problem && slices.Equal(a.Claims, b.Claims) && a.Group == b.Group && a.Meta.Equal(&b.Meta)
}
