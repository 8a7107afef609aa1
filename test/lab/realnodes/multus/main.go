//go:build linux

// Command multus is a CNI plugin that stands in for Multus. It attaches a pod to the cluster's network and to each
// NetworkAttachmentDefinition that the pod names, and writes the pod's network-status as Multus 4 does:
// while the pod is Pending, and again for each new sandbox. The annotation stays after the teardown.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/containernetworking/cni/pkg/invoke"
	"github.com/containernetworking/cni/pkg/skel"
	"github.com/containernetworking/cni/pkg/types"
	types100 "github.com/containernetworking/cni/pkg/types/100"
	"github.com/containernetworking/cni/pkg/version"
	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	skel.PluginMainFuncs(skel.CNIFuncs{Add: handle((*call).add), Del: handle((*call).remove)}, version.PluginSupports("0.4.0"), "")
}

// call is one for a pod's sandbox.
type call struct {
	args *skel.CmdArgs
	// Log is a file that gets a line for each fabric NIC that comes or goes.
	Kubeconfig, Log string
	Cluster         json.RawMessage
	namespace, pod  string
}

// attachment is an item of network-status, with the configuration that made it.
type attachment struct {
	Status struct {
		Name      string `json:"name"`
		Interface string `json:"interface"`
		MAC       string `json:"mac"`
		Default   bool   `json:"default,omitempty"`
	}
	Config json.RawMessage
}

func handle(command func(*call, context.Context) error) func(*skel.CmdArgs) error {
	return func(args *skel.CmdArgs) error {
		c, values := &call{args: args}, map[string]string{}
		for pair := range strings.SplitSeq(args.Args, ";") {
			key, value, _ := strings.Cut(pair, "=")
			values[key] = value
		}
		c.namespace, c.pod = values["K8S_POD_NAMESPACE"], values["K8S_POD_NAME"]
		if err := json.Unmarshal(args.StdinData, c); err != nil {
			return err
		}
		return command(c, context.Background())
	}
}

// savedPath has the sandbox's attachments, as the pod and its networks may be gone by its teardown.
func (c *call) savedPath() string { return filepath.Join("/run", "multus-"+c.args.ContainerID) }

func (c *call) add(ctx context.Context) error {
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	if err != nil {
		return err
	}
	client := dynamic.NewForConfigOrDie(config)
	pods := client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "pods"}).Namespace(c.namespace)
	pod, err := pods.Get(ctx, c.pod, metav1.GetOptions{})
	if err != nil {
		return err
	}
	attachments, err := c.requested(ctx, client, pod)
	if err != nil {
		return err
	}
	var results []types.Result
	var statuses []any
	for i := range attachments {
		result, err := c.attach(ctx, &attachments[i])
		if err := errors.Join(err, os.WriteFile(c.savedPath(), encode(attachments[:i+1]), 0o600)); err != nil {
			return err
		}
		results, statuses = append(results, result), append(statuses, attachments[i].Status)
	}
	patch := fmt.Sprintf(`{"metadata": {"annotations": {"k8s.v1.cni.cncf.io/network-status": %q}}}`, encode(statuses))
	if _, err := pods.Patch(ctx, c.pod, k8stypes.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status"); err != nil {
		return err
	}
	return results[0].Print()
}

// requested gives the cluster's network first.
func (c *call) requested(ctx context.Context, client dynamic.Interface, pod *unstructured.Unstructured) ([]attachment, error) {
	definitions := client.Resource(schema.GroupVersionResource{Group: "k8s.cni.cncf.io", Version: "v1", Resource: "network-attachment-definitions"})
	attachments := []attachment{{Config: c.Cluster}}
	attachments[0].Status.Name, attachments[0].Status.Interface, attachments[0].Status.Default = "pods", c.args.IfName, true
	for name := range strings.FieldsFuncSeq(pod.GetAnnotations()["k8s.v1.cni.cncf.io/networks"], func(r rune) bool { return r == ',' }) {
		definition, err := definitions.Namespace(c.namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		config, _, _ := unstructured.NestedString(definition.Object, "spec", "config")
		a := attachment{Config: []byte(config)}
		a.Status.Name, a.Status.Interface = c.namespace+"/"+name, fmt.Sprint("net", len(attachments))
		attachments = append(attachments, a)
	}
	return attachments, nil
}

func (c *call) attach(ctx context.Context, a *attachment) (types.Result, error) {
	plugin, args := c.delegate("ADD", a)
	result, err := invoke.ExecPluginWithResult(ctx, plugin, a.Config, args, nil)
	if err != nil {
		return nil, err
	}
	current, err := types100.GetResult(result)
	if err != nil {
		return nil, err
	}
	for _, nic := range current.Interfaces {
		if nic.Sandbox != "" {
			a.Status.MAC = nic.Mac
		}
	}
	return result, c.log(args.Command, a)
}

func (c *call) remove(ctx context.Context) error {
	saved, err := os.ReadFile(c.savedPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var attachments []attachment
	err = errors.Join(err, json.Unmarshal(saved, &attachments), os.Remove(c.savedPath()))
	for _, a := range slices.Backward(attachments) {
		plugin, args := c.delegate("DEL", &a)
		err = errors.Join(err, invoke.ExecPluginWithoutResult(ctx, plugin, a.Config, args, nil), c.log(args.Command, &a))
	}
	return err
}

func (c *call) delegate(command string, a *attachment) (plugin string, args *invoke.Args) {
	return filepath.Join(c.args.Path, gjson.GetBytes(a.Config, "type").Str), &invoke.Args{
		Command: command, ContainerID: c.args.ContainerID, NetNS: c.args.Netns, PluginArgsStr: c.args.Args, IfName: a.Status.Interface, Path: c.args.Path,
	}
}

func (c *call) log(command string, a *attachment) error {
	if a.Status.Default || a.Status.MAC == "" {
		return nil
	}
	file, err := os.OpenFile(c.Log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, time.Now().UnixNano(), command, c.pod, a.Status.MAC)
	return errors.Join(err, file.Close())
}

func encode(value any) []byte {
	text, _ := json.Marshal(value) // It has only strings, and JSON that a plugin has taken.
	return text
}
