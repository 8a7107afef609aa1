package porthealth

import (
	"errors"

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
