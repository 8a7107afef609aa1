package kube

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// MayExist reports whether the API server has the object, or may say so when it is asked again.
// It lists, since a watch's permissions do not include get.
func (c *Client) MayExist(ctx context.Context, resource schema.GroupVersionResource, object record.Workload) bool {
	byName := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, object.Name).String()}
	list, err := c.metadata.Resource(resource).Namespace(object.Namespace).List(ctx, byName)
	if err != nil {
		return !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) && !apierrors.IsBadRequest(err)
	}
	return slices.ContainsFunc(list.Items, func(item metav1.PartialObjectMetadata) bool { return string(item.UID) == object.UID })
}
