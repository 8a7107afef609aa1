package kube

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// questionTimeout bounds the requests that are made while a person waits.
const questionTimeout = 5 * time.Second

// FailingReads names the watches whose last request failed.
type FailingReads struct {
	// ForbiddenOptional has the forbidden ones that the receiver can do without, and Forbidden the others.
	Forbidden, ForbiddenOptional []string
	// Unreadable has those that failed in another way, and Cause is one of their errors.
	Unreadable []string
	Cause      string
}

// FailingReads makes no request.
func (c *Client) FailingReads() (failing FailingReads) {
	c.reporter.mu.Lock()
	defer c.reporter.mu.Unlock()
	for what, err := range c.reporter.failing {
		switch {
		case !apierrors.IsForbidden(err):
			cause := record.Truncate(err.Error())
			failing.Unreadable, failing.Cause = append(failing.Unreadable, what.String()), min(cmp.Or(failing.Cause, cause), cause)
		case what.optionalGroup == "":
			failing.Forbidden = append(failing.Forbidden, what.String())
		default:
			failing.ForbiddenOptional = append(failing.ForbiddenOptional, what.String())
		}
	}
	return failing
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
