package nodestatereceiver

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// agentNamespace stands in for a namespace, as a snapshot without one says that its node has no state object.
const agentNamespace = "otlp"

func agentKind() record.Kind { return record.Kind{Name: "AgentReport"} }

// agentObjects are the two objects that an agent would have written on Kubernetes. health may be nil.
type agentObjects struct {
	state  *stateObject
	health *healthObject
}

// readAgentReport goes by way of an object, so that one reader checks the values of every source.
func readAgentReport(report *record.AgentReport) (agentObjects, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&struct {
		Status interfacestate.Status `json:"status"`
	}{interfacestate.Status{Interfaces: report.Interfaces}})
	if err != nil {
		return agentObjects{}, err
	}
	object := &unstructured.Unstructured{Object: content}
	object.SetName(report.Node)
	object.SetNamespace(agentNamespace)
	objects := agentObjects{state: readObject(agentKind(), object)}
	if report.Health != nil {
		objects.health = newHealthObject(report.Node, agentNamespace, report.Health, report.Health.Validate())
		objects.health.behind = report.ClockBehind
	}
	return objects, nil
}
