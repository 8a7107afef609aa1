package k8sjobreceiver

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"

	"go.opentelemetry.io/collector/scraper/scraperhelper"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
	"github.com/fabricjobs/otelcol-cloudvision/internal/sharedreceiver"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/podgroups"
)

// Config is the configuration of the k8s_job receiver.
type Config struct {
	// AuthType says where the credentials for the API server come from.
	AuthType kube.AuthType `mapstructure:"auth_type"`
	// Namespaces limits the watches. Empty means all.
	Namespaces kube.Namespaces `mapstructure:"namespaces"`
	// GroupBy says which of a pod's owners is its job.
	GroupBy groupBy `mapstructure:"group_by"`
	// Kinds adds kinds of workload, and changes or turns off built-in ones.
	Kinds []kinds.Spec `mapstructure:"kinds"`
	// PodGroups adds ways in which pods name their group, and replaces or turns off built-in ones.
	PodGroups []podgroups.Spec `mapstructure:"pod_groups"`
	// OtherWorkloads also reports the pods of no known kind or group that hold fabric NICs.
	OtherWorkloads bool `mapstructure:"other_workloads"`
	// Labels are the keys of the workload labels that become attributes.
	Labels []string `mapstructure:"labels"`
	// HonorAnnotations lets a workload's annotations rename it or leave it out.
	HonorAnnotations bool `mapstructure:"honor_annotations"`
	// Networks says which attachments are on the fabric.
	Networks NetworksConfig `mapstructure:"networks"`
	// Accelerators are patterns for the extended resources that stand for GPUs and RDMA devices.
	Accelerators []string `mapstructure:"accelerators"`
	// NICDetails adds the pod, node, interface, IPs, RDMA device and PCI address of each NIC to the records.
	NICDetails bool `mapstructure:"nic_details"`
	// PodEvents emits a record for each change in the state of a job's pods and containers.
	PodEvents bool `mapstructure:"pod_events"`

	// These matter only in a metrics pipeline.
	ControllerConfig     scraperhelper.ControllerConfig `mapstructure:",squash"`
	MetricsBuilderConfig metadata.MetricsBuilderConfig  `mapstructure:",squash"`

	compiled struct {
		once      sync.Once
		catalogue *kinds.Catalogue
		err       error
	}
}

// catalogue compiles the kinds only once, as Validate and each term of an election need the same.
func (c *Config) catalogue() (*kinds.Catalogue, error) {
	c.compiled.once.Do(func() { c.compiled.catalogue, c.compiled.err = kinds.New(c.Kinds) })
	return c.compiled.catalogue, c.compiled.err
}

// NetworksConfig says which of a pod's attachments are on the fabric.
type NetworksConfig struct {
	// Include, if not empty, has patterns for the only Multus networks to report, the default one included.
	Include []string `mapstructure:"include"`
	// Exclude has patterns for Multus networks to leave out.
	Exclude []string `mapstructure:"exclude"`
	// DRADrivers are the drivers whose devices are known to be NICs before they report an address.
	DRADrivers []string `mapstructure:"dra_drivers"`
	// RDMAResources are patterns for the extended resources that give a pod the fabric without a NIC of its own.
	RDMAResources []string `mapstructure:"rdma_resources"`

	_ struct{} // Prevents unkeyed literals.
}

// groupBy is the type of the group_by setting.
type groupBy string

const (
	groupByTopOwner    groupBy = "top_owner"
	groupByDirectOwner groupBy = "direct_owner"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (g *groupBy) UnmarshalText(text []byte) error {
	return setting.Choose(g, text, groupByTopOwner, groupByDirectOwner)
}

// Validate names every setting that is wrong.
func (c *Config) Validate() error {
	_, kindsErr := c.catalogue()
	_, groupsErr := podgroups.New(c.PodGroups)
	errs := []error{
		kindsErr,
		groupsErr,
		sharedreceiver.CheckSchedule(c.ControllerConfig),
		checkPatterns("networks::include", c.Networks.Include),
		checkPatterns("networks::exclude", c.Networks.Exclude),
		checkPatterns("networks::rdma_resources", c.Networks.RDMAResources),
		checkPatterns("accelerators", c.Accelerators),
	}
	for _, key := range c.Labels {
		if problems := validation.IsQualifiedName(key); len(problems) > 0 {
			errs = append(errs, fmt.Errorf("labels: %q is not a label's key: %s", key, strings.Join(problems, "; ")))
		}
	}
	return errors.Join(errs...)
}

func checkPatterns(key string, patterns []string) error {
	var errs []error
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" || strings.ContainsAny(pattern, " \t\r\n") {
			errs = append(errs, fmt.Errorf("%s: %q is not a pattern such as name or prefix/rail-*", key, pattern))
		}
	}
	return errors.Join(errs...)
}
