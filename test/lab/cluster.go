package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab/tool"
)

// ServiceAddress is that of the Service "kubernetes", at which pods look for the API server.
const ServiceAddress = "10.96.0.1"

// ClusterOptions says what kind of cluster to start. The zero value gives etcd and an API server.
type ClusterOptions struct {
	// Controllers adds the real Job, CronJob and TTL controllers and the garbage collector.
	Controllers bool
	// Kubelets makes a control plane for real ones, with the scheduler and every controller. The API server then listens on
	// ServiceAddress, which the caller must have in a network namespace of its own.
	Kubelets bool
	// Etcd is the path of an etcd to use in place of the one that package tool finds.
	Etcd string
	// These flags come after the lab's own, and so win over them.
	EtcdFlags, APIServerFlags, ControllerManagerFlags []string
}

// Cluster is a Kubernetes control plane with RBAC and service-account tokens.
type Cluster struct {
	// Config, Client, Dynamic and the file Kubeconfig are an administrator's. None has a rate limit.
	Config     *rest.Config
	Client     kubernetes.Interface
	Dynamic    dynamic.Interface
	Kubeconfig string

	options                         ClusterOptions
	dir                             string
	etcdPort, etcdPeerPort, apiPort Port
	etcd, apiServer                 *Process
	controllerManager, scheduler    *Process
}

// StartCluster returns once the cluster is at work. ctx bounds only the start; call Stop afterwards.
func StartCluster(ctx context.Context, options ClusterOptions) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "lab-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{options: options, dir: dir}
	steps := []func(context.Context) error{c.reservePorts, c.createCredentials, c.startEtcd, c.StartAPIServer}
	if options.Kubelets {
		c.options.ControllerManagerFlags = append([]string{"--controllers=*", "--root-ca-file=" + c.path(certFile)}, options.ControllerManagerFlags...)
		steps = append(steps, c.startScheduler)
	}
	if options.Controllers || options.Kubelets {
		steps = append(steps, c.startControllers)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			c.Stop()
			return nil, err
		}
	}
	return c, nil
}

// Stop ends the cluster and removes its files.
func (c *Cluster) Stop() {
	c.scheduler.Kill()
	c.controllerManager.Kill()
	c.apiServer.Kill()
	c.etcd.Kill()
	for _, port := range []Port{c.etcdPort, c.etcdPeerPort, c.apiPort} {
		port.Release()
	}
	_ = os.RemoveAll(c.dir)
}

// StopAPIServer crashes the API server. Its objects, port and credentials stay for StartAPIServer.
func (c *Cluster) StopAPIServer() { c.apiServer.Kill() }

// StartAPIServer starts the API server after StopAPIServer, and waits until it is ready.
func (c *Cluster) StartAPIServer(ctx context.Context) (err error) {
	host, port := c.apiAddress()
	flags := []string{
		"--bind-address=" + host,
		"--advertise-address=" + host,
		"--secure-port=" + port,
		// The reconciler refuses a loopback address.
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/24",
		"--etcd-servers=http://" + c.etcdPort.Address(),
		"--tls-cert-file=" + c.path(certFile),
		"--tls-private-key-file=" + c.path(keyFile),
		"--token-auth-file=" + c.path(tokensFile),
		"--authorization-mode=Node,RBAC",
		"--service-account-issuer=" + c.Config.Host,
		"--service-account-key-file=" + c.path(keyFile),
		"--service-account-signing-key-file=" + c.path(keyFile),
		"--kubelet-preferred-address-types=InternalIP",
	}
	if !c.options.Kubelets {
		// It would refuse every pod, as no controller makes the default accounts.
		flags = append(flags, "--disable-admission-plugins=ServiceAccount")
	}
	c.apiServer, err = c.startTool(ctx, tool.APIServer, append(flags, c.options.APIServerFlags...))
	if err != nil {
		return err
	}
	return c.apiServer.WaitReady(ctx, func(ctx context.Context) error {
		return c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

func (c *Cluster) apiAddress() (host, port string) {
	if c.options.Kubelets {
		return ServiceAddress, "443"
	}
	return loopback, strconv.Itoa(c.apiPort.Number)
}

// CreateNamespace makes a namespace whose name starts with prefix, and gives that name.
func (c *Cluster) CreateNamespace(ctx context.Context, prefix string) (string, error) {
	namespace, err := c.Client.CoreV1().Namespaces().Create(ctx,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix + "-"}}, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return namespace.Name, nil
}

func (c *Cluster) reservePorts(ctx context.Context) error {
	return reservePorts(ctx, &c.etcdPort, &c.etcdPeerPort, &c.apiPort)
}

func (c *Cluster) startEtcd(ctx context.Context) (err error) {
	program := c.options.Etcd
	if program == "" {
		if program, err = tool.Find(ctx, tool.Etcd); err != nil {
			return err
		}
	}
	version, err := exec.CommandContext(ctx, program, "--version").Output()
	if err != nil {
		return fmt.Errorf("%s --version: %w", program, err)
	}
	clientURL, peerURL := "http://"+c.etcdPort.Address(), "http://"+c.etcdPeerPort.Address()
	flags := []string{
		"--data-dir=" + c.path("etcd"),
		"--listen-client-urls=" + clientURL,
		"--advertise-client-urls=" + clientURL,
		"--listen-peer-urls=" + peerURL,
		"--initial-advertise-peer-urls=" + peerURL,
		"--initial-cluster=default=" + peerURL,
		"--unsafe-no-fsync",
	}
	// An old etcd cannot report a watch's progress when asked, and watches of quiet kinds then fail with 504.
	if regexp.MustCompile(`etcd Version: 3\.[45]\.`).Match(version) {
		flags = append(flags, "--experimental-watch-progress-notify-interval=500ms")
	}
	if c.etcd, err = StartProcess(c.path("etcd.log"), nil, program, append(flags, c.options.EtcdFlags...)...); err != nil {
		return err
	}
	return c.etcd.WaitReady(ctx, answers(clientURL+"/health"))
}

func (c *Cluster) startControllers(ctx context.Context) (err error) {
	c.controllerManager, err = c.startTool(ctx, tool.ControllerManager, append([]string{
		"--kubeconfig=" + c.Kubeconfig,
		"--controllers=job,garbagecollector,ttl-after-finished,cronjob",
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=500",
		"--kube-api-burst=1000",
	}, c.options.ControllerManagerFlags...))
	if err != nil {
		return err
	}

	// The controllers are at work once they answer a Job.
	jobs := c.Client.BatchV1().Jobs(metav1.NamespaceDefault)
	probe := NewJob("lab-probe", 1)
	probe.Spec.Suspend = new(true)
	if _, err := jobs.Create(ctx, probe, metav1.CreateOptions{}); err != nil {
		return err
	}
	if err := c.controllerManager.WaitReady(ctx, func(ctx context.Context) error {
		return c.CheckJobCondition(ctx, metav1.NamespaceDefault, probe.Name, batchv1.JobSuspended)
	}); err != nil {
		return err
	}
	return jobs.Delete(ctx, probe.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
}

func (c *Cluster) startScheduler(ctx context.Context) (err error) {
	c.scheduler, err = c.startTool(ctx, tool.Scheduler, []string{"--kubeconfig=" + c.Kubeconfig, "--leader-elect=false", "--secure-port=0"})
	return err
}

func (c *Cluster) startTool(ctx context.Context, name string, flags []string) (*Process, error) {
	program, err := tool.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	return StartProcess(c.path(name+".log"), nil, program, flags...)
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }
