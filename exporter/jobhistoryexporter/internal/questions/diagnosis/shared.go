package diagnosis

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
)

// This file finds what several jobs have in common.

const (
	// unlikely is the greatest chance at which a shared thing is worth a look.
	unlikely = 0.05
	// mostShared bounds the answer for jobs that had the very same nodes.
	mostShared = 100
)

// Fabric says how much there was to choose from.
type Fabric struct {
	// Nodes counts those of each Job.Cluster.
	Nodes map[string]int
	// NodesOn counts those that are cabled to a switch.
	NodesOn func(switchName string) (int, error)
}

// sharing is a thing, with the jobs that had it.
type sharing struct {
	fabricapi.SharedThing
	// node is that of a port.
	node              string
	lastJob, lastHurt int
	// clusters has those of the jobs that had it.
	clusters []string
	// faults has each once, since one may have lasted under several jobs. faulty has the ports that had them.
	faults map[faultKey]bool
	faulty map[string]bool
}

type faultKey struct {
	port  string
	kind  porthealth.Kind
	since int64
}

// Shared gives the things that at least two of the jobs had, if that is unlikely or the thing had faults. It names the smallest thing
// that explains the most jobs.
func Shared(jobs []Job, fabric Fabric) (shared []fabricapi.SharedThing, err error) {
	nodes, ports, switches, sizes := sharingsOf(jobs)
	used := map[string]int{}
	for _, node := range nodes {
		used[node.clusters[0]]++
	}
	// Only the jobs of the clusters that have a thing could have had it.
	chanceFor := func(s *sharing, width int) float64 {
		total, rivals := 0, []int(nil)
		for _, cluster := range s.clusters {
			total, rivals = total+max(fabric.Nodes[cluster], used[cluster]), append(rivals, sizes[cluster]...)
		}
		return chanceOf(s.Jobs, rivals, width, total)
	}
	for _, node := range nodes {
		node.Chance = chanceFor(node, 1)
	}
	// most has, for each cluster, the most jobs that a node or port of it explains.
	most := map[string]int{}
	add := func(s *sharing) {
		shared, most[s.clusters[0]] = append(shared, s.describe()), max(most[s.clusters[0]], s.Jobs)
	}
	// A port says more than its node if it had faults. If not, only jobs that the node does not explain could speak for it.
	for _, port := range ports {
		if port.Chance = chanceFor(port, 1); port.Jobs > 1 && len(port.faults) > 0 {
			add(port)
			if node := nodes[port.node]; node.Jobs == port.Jobs && len(node.faulty) == 1 {
				delete(nodes, port.node)
			}
		}
	}
	for _, node := range nodes {
		if node.Jobs > 1 && (node.Chance <= unlikely || len(node.faulty) > 1) {
			add(node)
		}
	}
	candidates := slices.SortedFunc(maps.Values(switches), func(a, b *sharing) int { return byWeight(a.describe(), b.describe()) })
	for _, sw := range candidates[:min(len(candidates), mostShared)] {
		if sw.Jobs < 2 || len(sw.clusters) == 1 && sw.Jobs <= most[sw.clusters[0]] && len(sw.faulty) < 2 {
			continue
		}
		cabled, err := fabric.NodesOn(sw.Name)
		if err != nil {
			return nil, err
		}
		if sw.Chance = chanceFor(sw, max(cabled, 1)); sw.Chance <= unlikely || len(sw.faulty) > 1 {
			shared = append(shared, sw.describe())
		}
	}
	slices.SortFunc(shared, byWeight)
	return shared[:min(len(shared), mostShared)], nil
}

func byWeight(a, b fabricapi.SharedThing) int {
	return cmp.Or(b.Jobs-a.Jobs, b.Faults-a.Faults, cmp.Compare(a.Chance, b.Chance), portname.Compare(a.Name, b.Name))
}

func (s *sharing) describe() fabricapi.SharedThing {
	s.Faults = len(s.faults)
	return s.SharedThing
}

// sharingsOf also gives how many nodes each job had, by cluster.
func sharingsOf(jobs []Job) (nodes, ports, switches map[string]*sharing, sizes map[string][]int) {
	nodes, ports, switches, sizes = map[string]*sharing{}, map[string]*sharing{}, map[string]*sharing{}, map[string][]int{}
	for i, job := range jobs {
		size := 0
		for _, port := range job.Ports {
			nodeName, portName := fabricapi.InCluster(port.Node, job.Cluster), fabricapi.InCluster(port.Node+"/"+port.NIC, job.Cluster)
			note := func(things map[string]*sharing, thing fabricapi.ThingType, name string) {
				s := things[name]
				if s == nil {
					s = &sharing{SharedThing: fabricapi.SharedThing{Type: thing, Name: name, Measured: true}, node: nodeName, lastJob: -1, lastHurt: -1}
					things[name] = s
				}
				if s.Measured = s.Measured && port.Measured; s.lastJob != i {
					if s.lastJob, s.Jobs = i, s.Jobs+1; thing == fabricapi.ThingNode {
						size++
					}
					if !slices.Contains(s.clusters, job.Cluster) {
						s.clusters = append(s.clusters, job.Cluster)
					}
				}
				s.noteFaults(i, portName, port.Episodes)
			}
			note(nodes, fabricapi.ThingNode, nodeName)
			if note(ports, fabricapi.ThingNIC, portName); port.Switch != "" {
				note(switches, fabricapi.ThingSwitch, port.Switch)
			}
		}
		sizes[job.Cluster] = append(sizes[job.Cluster], size)
	}
	return nodes, ports, switches, sizes
}

func (s *sharing) noteFaults(job int, port string, episodes []fabricapi.Episode) {
	for _, e := range episodes {
		if e.Class != porthealth.Fault {
			continue
		}
		if s.lastHurt != job {
			s.lastHurt, s.JobsWithFaults = job, s.JobsWithFaults+1
		}
		if s.faults == nil {
			s.faults, s.faulty = map[faultKey]bool{}, map[string]bool{}
		}
		s.faults[faultKey{port, e.Kind, e.From.Unix()}], s.faulty[port] = true, true
	}
}

// chanceOf gives how likely it is that some set of width nodes, of all such in the fabric, has at least that many of the jobs.
// Each job is taken to get its nodes at random. Schedulers keep a job together, which makes a shared switch less likely than this says.
func chanceOf(jobs int, sizes []int, width, total int) float64 {
	// exactly has the chance that a given set has 0, 1, 2 and so on of the jobs so far.
	exactly := []float64{1}
	for _, size := range sizes {
		hit := 1 - math.Pow(1-float64(size)/float64(total), float64(width))
		exactly = append(exactly, 0)
		for n := len(exactly) - 1; n > 0; n-- {
			exactly[n] = exactly[n]*(1-hit) + exactly[n-1]*hit
		}
		exactly[0] *= 1 - hit
	}
	var atLeast float64
	for _, chance := range exactly[jobs:] {
		atLeast += chance
	}
	return 1 - math.Pow(1-min(atLeast, 1), max(float64(total)/float64(width), 1))
}
