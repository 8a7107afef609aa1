// Package traits reads what the labels and annotations of a workload or pod say about its job.
package traits

import (
	"cmp"
	"errors"
	"fmt"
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

// Traits describe a job.
type Traits struct {
	// Name is empty unless the job is renamed.
	Name    string
	Ignored bool
	Queue   string
	Labels  map[string]string
	// Failures has the error of each annotation that was disregarded, by its key.
	Failures map[string]error
}

// Read gives an object's traits.
func (r Reader) Read(object metav1.Object) Traits {
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	traits := Traits{Queue: Queue(labels, annotations)}
	for _, key := range r.Labels {
		if value, found := labels[key]; found {
			if traits.Labels == nil {
				traits.Labels = map[string]string{}
			}
			traits.Labels[key] = value
		}
	}
	if !r.HonorAnnotations {
		return traits
	}
	if text, found := annotations[ignoreAnnotation]; found {
		var err error
		if traits.Ignored, err = strconv.ParseBool(strings.ToLower(strings.TrimSpace(text))); err != nil {
			traits.fail(ignoreAnnotation, fmt.Errorf(`it must be "true" or "false", not %.40q`, text))
		}
	}
	if text, found := annotations[nameAnnotation]; found {
		name := strings.TrimSpace(text)
		if err := CheckName(name); err != nil {
			traits.fail(nameAnnotation, err)
		} else {
			traits.Name = name
		}
	}
	return traits
}

func (t *Traits) fail(key string, err error) {
	if t.Failures == nil {
		t.Failures = map[string]error{}
	}
	t.Failures[key] = err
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
	return record.Shorten(cmp.Or(
		labels["kueue.x-k8s.io/queue-name"],
		labels["kai.scheduler/queue"],
		labels["runai/queue"],
		labels["yunikorn.apache.org/queue"],
		annotations["yunikorn.apache.org/queue"],
		annotations["scheduling.volcano.sh/queue-name"],
	))
}
