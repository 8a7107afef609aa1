package lifecycleprocessor

import (
	"testing"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// preemptor is another job, whose own pod has the node and MAC that job gives a pod on b.
func preemptor() record.Observation {
	return changed(job("high", "b"), func(s *record.JobSnapshot) { s.Pods[0].UID = "another" })
}

func TestAnIdleRunEndsWhenAnotherJobHoldsItsNIC(t *testing.T) {
	for name, play := range map[string]func(r *rig){
		"idle first":       func(r *rig) { r.send(job("low")); r.send(preemptor()) },
		"the holder first": func(r *rig) { r.send(preemptor()); r.send(job("low")) },
		"in one batch":     func(r *rig) { r.send(preemptor(), job("low")) },
		"after a restart":  func(r *rig) { r.restart(); r.send(preemptor()); r.send(job("low")) },
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(_ *testing.T, r *rig) {
				r.send(job("low", "a", "b"), job("bystander", "c"))
				r.expect("low running [a b]", "bystander running [c]")
				r.send(job("bystander"))
				play(r)
				r.expect("low cancelled released [a b]", "high running [b]")
			})
		})
	}
}

func TestADeploymentThatLostItsPodsUnseenIsReleased(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		r.send(job("serve", "a"))
		r.expect("serve running [a]")
		r.restart()
		marker := jobMarker(batchJob(), "ml")
		marker.Marker.Podless = []string{"serve"}
		r.send(marker)
		r.expect()
		pass(5 * time.Minute)
		r.expect("serve cancelled released [a]")
		pass(2 * r.config.Retention)
		r.send(job("serve", "b"))
		r.expect("serve-2 running [b]")
	})
}

func TestANodeKeepsAPFThatAPodHas(t *testing.T) {
	withPorts := func(observation record.Observation) record.Observation {
		for _, nic := range observation.Node.Interfaces {
			port := record.Port{Name: nic.Name, MAC: nic.MAC, Role: record.RoleFabric, LinkLayer: record.Ethernet}
			observation.Node.Ports = append(observation.Node.Ports, port)
		}
		return observation
	}
	pf, one, both := mac.Addr{2, 'a'}, withPorts(node("a")), node("a")
	both.Node.Interfaces = append(both.Node.Interfaces, record.Interface{Name: "ens1f0", MAC: pf})
	both = withPorts(both)
	attached := func(macs ...mac.Addr) record.Observation {
		return record.Observation{Attached: &record.Attached{Node: "a", MACs: macs}}
	}
	onFakeClock(t, func(_ *testing.T, r *rig) {
		r.send(both, attached(pf))
		r.expect("a has 2")
		r.send(one)
		r.restart()
		// A receiver whose jobs have no pods may list them first.
		slurm := jobMarker(record.Kind{Name: "SlurmJob"}, "")
		slurm.Origin = record.Origin{Receiver: "slurm_job", Session: "x", Sequence: 1}
		r.send(record.Observation{Watermark: &record.Watermark{Subject: record.SubjectJobs}}, slurm, one)
		pass(time.Hour)
		r.send(attached(pf), jobMarker(batchJob(), "ml"))
		pass(time.Hour)
		r.expect()

		r.send(attached())
		pass(time.Second)
		r.send(both)
		pass(time.Hour)
		r.expect()

		r.send(one)
		r.expect("a has 1")
		pass(time.Minute)
		r.send(attached(pf))
		r.expect("a has 2")
		r.restart()
		r.send(one, jobMarker(batchJob(), "ml"))
		pass(r.config.StabilityDelay)
		r.expect("a has 1")
	})
}

func TestNewPodsJoinTheOpenRunOfAnOwnerThatHasBecomeAPart(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		r.send(job("part", "a"))
		r.expect("part running [a]")
		r.restart()
		top := changed(changed(job("top", "a", "b"), ofJobSet), func(s *record.JobSnapshot) { s.Pods[1].Parts = []string{"part"} })
		r.send(top, jobMarker(batchJob(), "ml"))
		pass(time.Minute)
		r.expect("part running [a b]")
	})
}
