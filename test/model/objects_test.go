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
	object.SetCreationTimestamp(metav1.NewTime(w.exists.from))
	if w.orphaned {
		object.SetFinalizers([]string{metav1.FinalizerOrphanDependents})
	}
	if w.deleted() {
		object.SetDeletionTimestamp(&metav1.Time{Time: w.deletionTimestamp})
	}
	return object
}

// child has the workload's outcome, or else is suspended once its run is over.
func (w *workload) child(r *run, uid string) *unstructured.Unstructured {
	content := fields{"spec": fields{"parallelism": int64(1), "suspend": !r.active.open()}}
	if r == last(w.runs) && w.outcome != "" {
		content = fields{"spec": fields{}, "status": fields{"conditions": conditions(w, "Complete")}}
	}
	object := newObject(w.kind.child, uid, uid, content)
	object.SetOwnerReferences(ownedBy(w.kind.gvk, w.name(), w.uid))
	return object
}

func (p *pod) object() *corev1.Pod {
	object := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: p.uid, UID: types.UID(p.uid), CreationTimestamp: metav1.NewTime(p.created),
			Annotations: map[string]string{"k8s.v1.cni.cncf.io/networks": "rail"},
		},
		Spec:   corev1.PodSpec{Containers: []corev1.Container{{Name: "trainer"}}},
		Status: corev1.PodStatus{Phase: p.phase},
	}
	switch w := p.workload; {
	case w.kind == noOwner || w.orphaned:
	case w.kind.child.Empty():
		object.OwnerReferences = ownedBy(w.kind.gvk, w.name(), w.uid)
	default:
		object.OwnerReferences = ownedBy(w.kind.child, p.ownerUID, p.ownerUID)
	}
	if p.terminating() {
		object.DeletionTimestamp = &metav1.Time{Time: p.deletionTimestamp}
		object.DeletionGracePeriodSeconds = new(int64(gracePeriod / time.Second))
	}
	if p.placed() {
		object.Spec.NodeName = p.node.name
		object.Annotations["k8s.v1.cni.cncf.io/network-status"] = p.networkStatus()
		object.Status.StartTime = &metav1.Time{Time: p.startTime}
		object.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "trainer", State: p.containerState()}}
	}
	return object
}

func (p *pod) networkStatus() string {
	entries := []string{`{"name":"cluster","interface":"eth0","mac":"02:ff:00:00:00:01","default":true}`}
	for i, a := range p.allAttachments() {
		if a.annotated.open() {
			entries = append(entries, fmt.Sprintf(`{"name":"%s/rail","interface":"net%d","mac":%q,"device-info":{"type":"pci","pci":{"pci-address":%q}}}`,
				namespace, i+1, a.mac, a.pciAddress))
		}
	}
	return "[" + strings.Join(entries, ",") + "]"
}

func (p *pod) containerState() corev1.ContainerState {
	if !p.ran() {
		return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "PodInitializing"}}
	}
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
func nodeStateObject(n *node, nics []nic) *unstructured.Unstructured {
	status := fields{}
	if len(nics) > 0 {
		var vfs []any
		for _, v := range nics[1:] {
			vfs = append(vfs, v.fields())
		}
		pf := nics[0].fields()
		pf["Vfs"] = vfs
		pf["lldp"] = fields{
			"state": "heard", "switch": n.cable.switchName, "port": n.cable.port, "forwards": true,
			"chassisId": "02:fe:00:00:00:01", "systemName": n.cable.switchName, "portId": n.cable.port,
		}
		status["interfaces"] = []any{pf}
	}
	return newObject(nodeStateGVK, n.name, n.name+"-state", fields{"status": status})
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
