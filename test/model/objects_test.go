package model

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

const namespace = "ml"

func newObject(gvk schema.GroupVersionKind, name, uid string, content fields) *unstructured.Unstructured {
	content["metadata"] = fields{"namespace": namespace, "name": name, "uid": uid}
	object := &unstructured.Unstructured{Object: content}
	object.SetGroupVersionKind(gvk)
	return object
}

func ownedBy(gvk schema.GroupVersionKind, name, uid string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, Name: name, UID: types.UID(uid), Controller: new(true)}}
}

func (w *workload) object() *unstructured.Unstructured {
	spec, status := w.kind.content(w)
	object := newObject(w.kind.gvk, w.name(), w.uid, fields{"spec": spec, "status": status})
	if w.deleted() {
		object.SetDeletionTimestamp(&metav1.Time{Time: w.deletionTimestamp})
	}
	return object
}

func (w *workload) childJob(uid string) *unstructured.Unstructured {
	object := newObject(jobGVK, uid, uid, fields{"spec": fields{"parallelism": int64(1)}})
	object.SetOwnerReferences(ownedBy(w.kind.gvk, w.name(), w.uid))
	return object
}

func (p *pod) object() *corev1.Pod {
	object := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: p.uid, UID: types.UID(p.uid),
			OwnerReferences: ownedBy(p.workload.kind.gvk, p.workload.name(), p.ownerUID),
			Annotations:     map[string]string{"k8s.v1.cni.cncf.io/networks": "rail"},
		},
		Spec:   corev1.PodSpec{Containers: []corev1.Container{{Name: "trainer"}}},
		Status: corev1.PodStatus{Phase: p.phase},
	}
	if p.workload.kind.hasChildJobs {
		object.OwnerReferences = ownedBy(jobGVK, p.ownerUID, p.ownerUID)
	}
	if p.terminating() {
		object.DeletionTimestamp = &metav1.Time{Time: p.deletionTimestamp}
		object.DeletionGracePeriodSeconds = new(int64(gracePeriod / time.Second))
	}
	if p.ran() {
		object.Spec.NodeName = p.node.name
		object.Annotations["k8s.v1.cni.cncf.io/network-status"] = p.networkStatus()
		object.Status.StartTime = &metav1.Time{Time: p.started}
		object.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "trainer", State: p.containerState()}}
	}
	return object
}

func (p *pod) networkStatus() string {
	entries := []string{`{"name":"cluster","interface":"eth0","mac":"02:ff:00:00:00:01","default":true}`}
	for i, a := range p.attachments {
		if a.annotated.open() {
			entries = append(entries, fmt.Sprintf(`{"name":"%s/rail","interface":"net%d","mac":%q}`, namespace, i+1, a.mac))
		}
	}
	return "[" + strings.Join(entries, ",") + "]"
}

func (p *pod) containerState() corev1.ContainerState {
	started := metav1.NewTime(p.started)
	if p.phase == corev1.PodRunning {
		return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}}
	}
	terminated := &corev1.ContainerStateTerminated{StartedAt: started, FinishedAt: metav1.NewTime(p.finished)}
	if p.phase == corev1.PodFailed {
		terminated.ExitCode = 1
	}
	return corev1.ContainerState{Terminated: terminated}
}

func nodeObject(name string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
}

// nodeStateObject takes the PF first.
func nodeStateObject(name string, nics []nic) *unstructured.Unstructured {
	status := fields{}
	if len(nics) > 0 {
		var vfs []any
		for _, v := range nics[1:] {
			vfs = append(vfs, v.fields())
		}
		pf := nics[0].fields()
		pf["Vfs"] = vfs
		status["interfaces"] = []any{pf}
	}
	return newObject(nodeStateGVK, name, name+"-state", fields{"status": status})
}

func (n nic) fields() fields {
	content := fields{"pciAddress": n.pciAddress}
	if !n.busy() {
		content["name"], content["mac"] = n.name, n.mac
	}
	if n.ip != "" {
		content["ip"] = n.ip
	}
	return content
}
