package porthealth

import (
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// ReadObject gives the valid report that an object has.
func ReadObject(object *unstructured.Unstructured) (*Report, error) {
	status, found := object.Object["status"].(map[string]any)
	if !found {
		return nil, errors.New("it has no status")
	}
	report := &Report{}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(status, report)
	if err == nil {
		err = report.Validate()
	}
	if err != nil {
		return nil, err
	}
	return report, nil
}

// WriteTime gives the time of the agent's last write by the API server's clock, or zero.
func WriteTime(object *unstructured.Unstructured) (last time.Time) {
	for _, entry := range object.GetManagedFields() {
		if entry.Manager == FieldManager && entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}
