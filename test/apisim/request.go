package apisim

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// byName begins the only field selector that is served.
const byName = metav1.ObjectNameField + "="

// query is a request to list or watch.
type query struct {
	metav1.ListOptions
	resource  *resource
	namespace string
	format    format
}

func (s *Server) roundTrip(request *http.Request) (*http.Response, error) {
	if s.hangs(request) {
		<-request.Context().Done()
	}
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unreachable {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)}
	}
	code := http.StatusOK
	contentType, body, refusal := s.serve(request)
	if refusal != nil {
		code, contentType, body = int(refusal.Code), runtime.ContentTypeJSON, bodyOf(encodeJSON(refusal))
	}
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {contentType}}, Body: body, ContentLength: -1, Request: request}, nil
}

func (s *Server) hangs(request *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listsByNameHang && strings.HasPrefix(request.URL.Query().Get("fieldSelector"), byName)
}

func (s *Server) serve(request *http.Request) (contentType string, body io.ReadCloser, refusal *metav1.Status) {
	if reply, found := s.discoveryReplies()[request.URL.Path]; found {
		return discoveryContentType, bodyOf(reply), nil
	}
	q, refusal := s.readQuery(request)
	if refusal != nil {
		return "", nil, refusal
	}
	if q.Watch {
		body, refusal = s.watch(request.Context(), q)
	} else {
		body, refusal = s.list(q)
	}
	return q.format.contentType(), body, refusal
}

func (s *Server) readQuery(request *http.Request) (query, *metav1.Status) {
	name, namespace := parsePath(request.URL.Path)
	q := query{resource: s.served[name], namespace: namespace}
	values := request.URL.Query()
	err := metav1.Convert_url_Values_To_v1_ListOptions(&values, &q.ListOptions, nil)
	switch {
	case q.resource == nil:
		return q, statusOf(apierrors.NewNotFound(name.GroupResource(), ""))
	case q.resource.forbidden:
		return q, statusOf(apierrors.NewForbidden(name.GroupResource(), "", errors.New("the test forbids it")))
	case err != nil:
		return q, statusOf(apierrors.NewBadRequest(err.Error()))
	case request.Method != http.MethodGet || q.LabelSelector != "" || q.FieldSelector != "" && (q.Watch || !strings.HasPrefix(q.FieldSelector, byName)):
		return q, statusOf(apierrors.NewBadRequest("apisim serves only lists and watches, and selects only a list by name"))
	}
	q.format = negotiate(request.Header.Get("Accept"), q.resource.kind)
	return q, nil
}

// parsePath reads /api/VERSION or /apis/GROUP/VERSION, then /RESOURCE or /namespaces/NAMESPACE/RESOURCE.
// Any other path gives a resource that is not served.
func parsePath(path string) (name schema.GroupVersionResource, namespace string) {
	if rest, core := strings.CutPrefix(path, "/api/"); core {
		path = "/apis//" + rest
	}
	switch parts := strings.Split(strings.TrimPrefix(path, "/apis/"), "/"); {
	case len(parts) == 3:
		return schema.GroupVersionResource{Group: parts[0], Version: parts[1], Resource: parts[2]}, metav1.NamespaceAll
	case len(parts) == 5 && parts[2] == "namespaces":
		return schema.GroupVersionResource{Group: parts[0], Version: parts[1], Resource: parts[4]}, parts[3]
	}
	return schema.GroupVersionResource{Resource: path}, metav1.NamespaceAll
}

func statusOf(err *apierrors.StatusError) *metav1.Status {
	status := err.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	return &status
}

func bodyOf(data []byte) io.ReadCloser { return io.NopCloser(bytes.NewReader(data)) }
