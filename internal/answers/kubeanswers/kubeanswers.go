// Package kubeanswers puts into words what both receivers know of the API server.
// It is apart from package answers so that an exporter alone links no Kubernetes client.
package kubeanswers

import (
	"fmt"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
)

// The reason and the fix for a node that is not Ready.
const (
	ReasonNodeNotReady = "node_not_ready"
	FixNodeNotReady    = "`kubectl describe node` says why. See that the node is up, and that its kubelet runs"
)

const grantFix = "Grant list and watch on them: the chart does so for its `extraKinds`, and deploy/collector/access/rbac.yaml has the built-in rules"

// CheckReads judges the watches by their last requests. outOfStep describes those that the receiver cannot trust now.
func CheckReads(failing kube.FailingReads, outOfStep []string) []fabricapi.Check {
	server := fabricapi.Check{Name: "api_server", Status: fabricapi.OK, Detail: "It answers every watch"}
	permissions := fabricapi.Check{Name: "permissions", Status: fabricapi.OK, Detail: "Every resource may be listed and watched"}
	switch {
	case len(failing.Unreadable) > 0:
		server.Status, server.Detail = fabricapi.Failed, "Cannot read "+fabricapi.List(failing.Unreadable)+": "+failing.Cause
		server.Names = failing.Unreadable
		server.Fix = "Check the credentials, network policies and the API server. For too many requests, give the collector's account a FlowSchema with room"
	case len(outOfStep) > 0 && len(failing.Forbidden)+len(failing.ForbiddenOptional) == 0:
		server.Status, server.Detail = fabricapi.NotVerified, "No request has failed, but "+fabricapi.List(outOfStep)
		server.Names = outOfStep
	}
	switch {
	case len(failing.Forbidden) > 0:
		permissions.Status, permissions.Detail = fabricapi.Failed, "May not read "+fabricapi.List(failing.Forbidden)
		permissions.Names = failing.Forbidden
		permissions.Fix = grantFix + ". With only Roles, `namespaces` must list exactly their namespaces"
	case len(failing.ForbiddenOptional) > 0:
		permissions.Status, permissions.Detail = fabricapi.Warning, "May not read "+fabricapi.List(failing.ForbiddenOptional)+", and does without"
		permissions.Names = failing.ForbiddenOptional
		permissions.Fix = grantFix
	case server.Status != fabricapi.OK:
		permissions.Status, permissions.Detail = fabricapi.NotVerified, "Not every watch has been answered"
	}
	return []fabricapi.Check{server, permissions}
}

// CheckNamespaces judges those that the settings list. The receiver has found no such thing as it looks for in the empty ones,
// of which the missing ones do not exist.
func CheckNamespaces(listed, empty, missing []string, thing string) fabricapi.Check {
	check := fabricapi.Check{Name: "namespaces", Status: fabricapi.OK, Detail: "All are watched"}
	switch {
	case len(missing) > 0:
		check.Status, check.Detail, check.Fix = fabricapi.Failed, "The cluster has no namespace "+fabricapi.List(missing), "Correct it in `namespaces`"
		check.Names = missing
	case len(empty) > 0:
		check.Status, check.Detail = fabricapi.Warning, fmt.Sprintf("There is no %s in %s", thing, fabricapi.List(empty))
		check.Names = empty
		check.Fix = "If there should be, check the spelling in `namespaces`"
	case len(listed) > 0:
		check.Detail = fmt.Sprintf("Each has a %s: %s", thing, fabricapi.List(listed))
		check.Names = listed
	}
	return check
}
