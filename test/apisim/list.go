package apisim

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// continueFormat holds the resource version of the first page, and the number of objects already sent.
const continueFormat = "%d/%d"

// list needs mu held.
func (s *Server) list(q query) (io.ReadCloser, *metav1.Status) {
	resourceVersion, sent := s.resourceVersion, 0
	if q.Continue != "" {
		if _, err := fmt.Sscanf(q.Continue, continueFormat, &resourceVersion, &sent); err != nil {
			return nil, statusOf(apierrors.NewBadRequest("continue: " + err.Error()))
		}
	}
	if resourceVersion < q.resource.oldestVersion {
		return nil, expired()
	}
	page := q.resource.objectsAt(resourceVersion, q.namespace)[sent:]
	if q.FieldSelector != "" {
		page = slices.DeleteFunc(page, func(e *event) bool { return byName+e.object.GetName() != q.FieldSelector })
	}
	position := metav1.ListMeta{ResourceVersion: strconv.Itoa(resourceVersion)}
	if limit := int(q.Limit); limit > 0 && limit < len(page) {
		page, position.Continue = page[:limit], fmt.Sprintf(continueFormat, resourceVersion, sent+limit)
	}
	return bodyOf(q.format.list(q.resource.kind, position, page)), nil
}
