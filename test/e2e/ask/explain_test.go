package ask_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestEachStageExplainsTheSameAfterACrash(t *testing.T) {
	t.Parallel()
	s := prepare(t)
	s.StartCollector()
	want := map[string][]string{}

	_, pod := s.StartJob(lab.NewJob("llama", 1), "gpu-1", labtest.MAC(1))
	want[s.named("llama")] = []string{`k8s_job +seen +Job \S+ has 1 pod running`, `lifecycle +reported`, `cloudvision +delivered.*\n +Since \d{4}-.* UTC`, `job_history +recorded`}
	want[s.named(pod.Name)] = []string{`k8s_job +seen +It is a pod of Job \S+/llama, and is running on gpu-1 with 1 fabric NIC`, `cloudvision +delivered`}

	// The log has room for fewer of these.
	for i := range 24 {
		job := s.CreatePlayedJob(lab.NewJob(fmt.Sprint("cpu-", i), 1))
		s.Run(s.AddPod(job, job.Name+"-0"), "cpu-1")
		want[s.named(job.Name)] = []string{`cloudvision +skipped \(no_fabric_nic\)`, "Fix: .*allocation: node"}
	}

	half := s.CreateJob(lab.NewJob("half", 2))
	pods := s.NewPods(half, 2)
	s.Run(pods[0], "gpu-1", labtest.MAC(2))
	s.FailToSchedule(pods[1], "no GPU\x1b[2J")
	want[s.named("half")] = []string{`lifecycle +waiting \(pending_timeout\).*\n.*Since .*\n +Until \d{4}-`, `lifecycle +blocked \(unschedulable\).*no GPU\\x1b\[2J`}

	ignored, _ := s.RunJob(lab.NewJob("ignored", 1), "gpu-1", labtest.MAC(3))
	s.Patch(ignored, `{"metadata": {"annotations": {"fabric-jobs/ignore": "true"}}}`)
	want[s.named("ignored")] = []string{`k8s_job +skipped \(ignored\)`, "Fix: Remove the annotation"}

	s.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: web}]}}`)
	want[s.named("web")] = []string{`k8s_job +skipped \(unknown_owner_kind\).*no fabric NIC`}

	over := s.CreatePlayedJob(lab.NewJob("over", 1))
	s.Run(s.AddPod(over, "over-0"), "gpu-1", labtest.MAC(4))
	s.WaitForJob(labtest.ID(over), labtest.Running(labtest.MAC(4)))
	s.Patch(over, `{"status": {"conditions": [{"type": "FailureTarget", "status": "True"}]}}`, "status")
	want[s.named("over")] = []string{`k8s_job +leftover .*: over-0$`, `lifecycle +reported .* has finished`, "CloudVision took its finish"}

	refused := s.CreateJob(lab.NewJob("refused", 1))
	s.CloudVision.SetKeyFault(labtest.ID(refused), cvsim.Reply(http.StatusBadRequest, nil, `{"code": 3, "message": "no such rack"}`))
	s.Run(s.NewPods(refused, 1)[0], "gpu-1", labtest.MAC(5))
	want[s.named("refused")] = []string{`cloudvision +refused .*no such rack`}

	stuck := s.CreateJob(lab.NewJob("stuck", 1))
	s.CloudVision.SetKeyFault(labtest.ID(stuck), cvsim.Status(http.StatusServiceUnavailable, 0))
	s.Run(s.NewPods(stuck, 1)[0], "gpu-1", labtest.MAC(6))
	want[s.named("stuck")] = []string{`cloudvision +held_back \(retry\).*503`}

	s.SetNodeState(lab.NodeInterfaceState, "gpu-1", lab.NIC{Name: "rail0", MAC: labtest.MAC(1), LLDP: silent()})
	want["gpu-1"] = []string{`node_state +seen .* lists 1 NIC`, `node_state +not_seen \(silent\) +rail0 .*the link is down`, `lifecycle +reported`, "CloudVision took its inventory"}
	want[s.CreateNode("cpu-1")] = []string{`node_state +not_seen \(no_state_object\)`}

	want["elsewhere/llama"] = []string{`k8s_job +not_seen \(namespace_not_watched\)`, "Did you mean:\n +" + s.named("llama")}
	want[s.named("lama")] = []string{"^Nothing is known as", "Did you mean:\n +" + s.named("llama")}

	for range 2 {
		for name, patterns := range want {
			s.says(command("explain", name), patterns...)
		}
		s.crash()
	}
}

func TestADeletedJobIsStillExplained(t *testing.T) {
	t.Parallel()
	s := prepare(t)
	s.StartCollector()
	job, pod := s.StartJob(lab.NewJob("llama", 1), "gpu-1", labtest.MAC(1))
	s.Delete(job, "Background")
	s.FinishDeletion(pod)
	for range 2 {
		for _, name := range []string{s.named("llama"), labtest.ID(job)} {
			s.says(command("explain", name), `k8s_job +not_seen +The cluster no longer has it`, "lifecycle +reported .* has finished", "CloudVision took its finish", "job_history +recorded .*cancelled")
		}
		s.crash()
	}
}
