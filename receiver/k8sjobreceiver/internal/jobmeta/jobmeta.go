// Package jobmeta reads what the labels and annotations of a workload or pod say about its job.
package jobmeta

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	ignoreAnnotation = "fabric-jobs/ignore"
	nameAnnotation   = "fabric-jobs/name"

	// maxName is the longest name that Kubernetes gives an object.
	maxName = 253
)

// Reader holds the settings.
type Reader struct {
	// Labels are the keys of the labels to keep.
	Labels           []string
	HonorAnnotations bool
}

// Meta is a job's name, queue and labels, and whether it is ignored.
type Meta struct {
	// Name is empty unless the job is renamed.
	Name    string
	Ignored bool
	Queue   string
	Labels  map[string]string
	// Errors has the error of each annotation that is unusable, by its key.
	Errors map[string]error
}

// Empty reports whether the object says nothing of its job.
func (m *Meta) Empty() bool { return m.Equal(&Meta{}) && m.Errors == nil }

// Equal ignores the errors.
func (m *Meta) Equal(other *Meta) bool {
	return m.Name == other.Name && m.Ignored == other.Ignored && m.Queue == other.Queue && maps.Equal(m.Labels, other.Labels)
}

// Read reads an object's labels and annotations.
func (r Reader) Read(object metav1.Object) Meta {
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	meta := Meta{Queue: Queue(labels, annotations)}
	for _, key := range r.Labels {
		if value, found := labels[key]; found {
			if meta.Labels == nil {
				meta.Labels = map[string]string{}
			}
			meta.Labels[key] = value
		}
	}
	if !r.HonorAnnotations {
		return meta
	}
	if text, found := annotations[ignoreAnnotation]; found {
		var err error
		if meta.Ignored, err = strconv.ParseBool(strings.ToLower(strings.TrimSpace(text))); err != nil {
			meta.fail(ignoreAnnotation, fmt.Errorf(`it must be "true" or "false", not %.40q`, text))
		}
	}
	if text, found := annotations[nameAnnotation]; found {
		name := strings.TrimSpace(text)
		if err := CheckName(name); err != nil {
			meta.fail(nameAnnotation, err)
		} else {
			meta.Name = name
		}
	}
	return meta
}

func (m *Meta) fail(key string, err error) {
	if m.Errors == nil {
		m.Errors = map[string]error{}
	}
	m.Errors[key] = err
}

// CheckName says why free text cannot be a job's name.
func CheckName(name string) error {
	switch {
	case name == "" || len(name) > maxName:
		return fmt.Errorf("a name must have 1 to %d bytes, not %d", maxName, len(name))
	case strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("a name must be one line of text")
	}
	return nil
}

// Queue gives the queue that Kueue, KAI, Run:ai, YuniKorn or Volcano was asked for.
func Queue(labels, annotations map[string]string) string {
	return record.Truncate(cmp.Or(
		labels["kueue.x-k8s.io/queue-name"],
		labels["kai.scheduler/queue"],
		labels["runai/queue"],
		labels["yunikorn.apache.org/queue"],
		annotations["yunikorn.apache.org/queue"],
		annotations["scheduling.volcano.sh/queue-name"],
	))
}
