package cloudvisionexporter

import (
	"context"

	"go.uber.org/zap"
)

// skipReason says why a job lacks the list that it needs. The values are those of the skipped_jobs metric.
// It is empty for a job that an earlier release skipped.
type skipReason string

const (
	reasonNoFabricNIC    skipReason = "no_fabric_nic"
	reasonUnresolvedNICs skipReason = "unresolved_nics"
	reasonNoNodes        skipReason = "no_nodes"
)

func (u *update) skipReason(lacking listKind) skipReason {
	switch {
	case lacking == nodeList:
		return reasonNoNodes
	case u.unresolvedNICs:
		return reasonUnresolvedNICs
	}
	return reasonNoFabricNIC
}

func (r skipReason) cause() string {
	switch r {
	case reasonNoFabricNIC:
		return "it has no fabric NIC"
	case reasonUnresolvedNICs:
		return "it asked for fabric NICs, but none has a usable MAC"
	case reasonNoNodes:
		return "it names no node"
	}
	return "it lacks the list that `allocation` asks for, and the release that skipped it stored no reason"
}

func (r skipReason) fix() string {
	switch r {
	case reasonNoFabricNIC:
		return "Its pods have only the cluster network. If it should be sent all the same, set `allocation: node`"
	case reasonUnresolvedNICs:
		return "Look at the pods' `k8s.v1.cni.cncf.io/network-status` annotation, or their ResourceClaims. InfiniBand addresses are not MACs"
	case reasonNoNodes:
		return "The sender gave only MACs. Set `allocation: auto`"
	}
	return "If it still runs, `fabricctl resend` finds the reason. Most often its pods have no fabric NIC, and `allocation: node` would send it"
}

func (e *cloudVisionExporter) reportSkip(ctx context.Context, u *update) {
	reason := u.skipReason(u.prefers)
	level, hint := zap.InfoLevel, "`allocation: node` would send its nodes"
	switch reason {
	case reasonNoNodes:
		level, hint = zap.WarnLevel, "`allocation: auto` would send its MACs"
	case reasonUnresolvedNICs:
		level, hint = zap.WarnLevel, "check its pods' network status and claims"
	case reasonNoFabricNIC:
	}
	e.telemetry.jobSkipped(ctx, reason)
	e.skippedJobsLog.log(level, "A job is not sent to CloudVision: "+reason.cause()+"; "+hint, zap.String("reason", string(reason)),
		zap.String("id", u.key.id), zap.String("name", u.origin.Name), zap.String("namespace", u.origin.Namespace))
}
