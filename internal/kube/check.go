package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// questionTimeout bounds the requests that are made while a person waits.
const questionTimeout = 5 * time.Second

const grantFix = "Grant list and watch on them: the chart does so for its `extraKinds`, and deploy/collector/access/rbac.yaml has the built-in rules"

// CheckReads judges the watches by their last requests. outOfStep describes those that the receiver cannot trust now.
func (c *Client) CheckReads(outOfStep []string) []fabricapi.Check {
	c.reporter.mu.Lock()
	failing := maps.Clone(c.reporter.failing)
	c.reporter.mu.Unlock()

	var required, optional, unreadable, causes []string
	for what, err := range failing {
		switch {
		case !apierrors.IsForbidden(err):
			unreadable, causes = append(unreadable, what.String()), append(causes, record.Truncate(err.Error()))
		case what.optionalGroup == "":
			required = append(required, what.String())
		default:
			optional = append(optional, what.String())
		}
	}

	server := fabricapi.Check{Name: "api_server", Status: fabricapi.OK, Detail: "It answers every watch"}
	permissions := fabricapi.Check{Name: "permissions", Status: fabricapi.OK, Detail: "Every resource may be listed and watched"}
	switch {
	case len(unreadable) > 0:
		server.Status, server.Detail = fabricapi.Failed, "Cannot read "+fabricapi.Some(unreadable)+": "+slices.Min(causes)
		server.Fix = "Check the credentials, network policies and the API server. For too many requests, give the collector's account a FlowSchema with room"
	case len(outOfStep) > 0 && len(failing) == 0:
		server.Status, server.Detail = fabricapi.NotVerified, "No request has failed, but "+fabricapi.Some(outOfStep)
	}
	switch {
	case len(required) > 0:
		permissions.Status, permissions.Detail = fabricapi.Failed, "May not read "+fabricapi.Some(required)
		permissions.Fix = grantFix + ". With only Roles, `namespaces` must list exactly their namespaces"
	case len(optional) > 0:
		permissions.Status, permissions.Detail = fabricapi.Warning, "May not read "+fabricapi.Some(optional)+", and does without"
		permissions.Fix = grantFix
	case server.Status != fabricapi.OK:
		permissions.Status, permissions.Detail = fabricapi.NotVerified, "Not every watch has been answered"
	}
	return []fabricapi.Check{server, permissions}
}

// MissingNamespaces gives those that are known not to exist. The API server lists one as empty, so a misspelt name shows only here.
func (c *Client) MissingNamespaces(ctx context.Context, names []string) []string {
	ctx, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, err := c.core.Namespaces().Get(ctx, name, metav1.GetOptions{})
		return !apierrors.IsNotFound(err)
	})
}

// CheckNamespaces judges the watched namespaces in which the receiver has found no such thing as it looks for.
func (c *Client) CheckNamespaces(ctx context.Context, empty []string, thing string) fabricapi.Check {
	missing := c.MissingNamespaces(ctx, empty)
	check := fabricapi.Check{Name: "namespaces", Status: fabricapi.OK, Detail: "All are watched"}
	switch listed := c.reporter.Namespaces.Names(); {
	case len(missing) > 0:
		check.Status, check.Detail, check.Fix = fabricapi.Failed, "The cluster has no namespace "+fabricapi.Some(missing), "Correct it in `namespaces`"
	case len(empty) > 0:
		check.Status, check.Detail = fabricapi.Warning, fmt.Sprintf("There is no %s in %s", thing, fabricapi.Some(empty))
		check.Fix = "If there should be, check the spelling in `namespaces`"
	case len(listed) > 0:
		check.Detail = fmt.Sprintf("Each has a %s: %s", thing, fabricapi.Some(listed))
	}
	return check
}

// FindPod reads a pod by its name, or gives nil. It lists, since a watch's permissions do not include get.
func (c *Client) FindPod(ctx context.Context, namespace, name string) (*corev1.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	list, err := c.core.Pods(namespace).List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()})
	if err != nil || len(list.Items) == 0 {
		return nil, err
	}
	return &list.Items[0], nil
}
