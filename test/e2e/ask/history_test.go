package ask_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

const (
	pfMAC, vfMAC           = "02:00:00:08:03:00", "02:00:00:08:03:0a"
	otherPFMAC, otherVFMAC = "02:00:00:09:03:00", "02:00:00:09:03:0a"
)

// cable gives gpu-1 and gpu-2 a port with one VF each, on one switch.
func (s scene) cable() {
	for i, macs := range [][2]string{{pfMAC, vfMAC}, {otherPFMAC, otherVFMAC}} {
		s.SetNodeState(lab.NodeInterfaceState, fmt.Sprint("gpu-", i+1), lab.NIC{
			Name: "rail0", MAC: macs[0], PCIAddress: "0000:3b:00.0", LLDP: lab.Heard("leaf-7.example.net", fmt.Sprintf("Ethernet%d/1", 12+i)),
			VFs: []lab.NIC{{Name: "rail0v0", MAC: macs[1], PCIAddress: "0000:3b:00.2"}},
		})
	}
	s.says(command("who", "leaf-7:Et12/1"), "Nobody held it")
	s.says(command("who", "leaf-7:Et13/1"), "Nobody held it")
}

// nextSecond gives a moment that Kubernetes' whole seconds cannot confuse with what came before or comes after.
func nextSecond() time.Time {
	moment := time.Now().Truncate(time.Second).Add(time.Second)
	time.Sleep(time.Until(moment.Add(time.Second)))
	return moment
}

func TestANICChangesHands(t *testing.T) {
	t.Parallel()
	s := prepare(t)
	s.StartCollector()
	s.cable()
	llama, pod := s.StartJob(lab.NewJob("llama", 1), "gpu-1", vfMAC)
	bert, _ := s.StartJob(lab.NewJob("bert", 1), "gpu-2", otherVFMAC)
	llamaRow := func(state string) string {
		return fmt.Sprintf(`^%s +%s +%s +gpu-1 +rail0v0 +%s +leaf-7.example.net:Ethernet12/1 `, s.named("llama"), llama.UID, state, vfMAC)
	}
	s.says(command("who", "leaf-7:Et12/1"), llamaRow("running"))
	s.says(command("who", "leaf-7"), llamaRow("running"), s.named("bert"))

	before := nextSecond()
	s.Succeed(pod)
	s.says(command("who", "leaf-7:Et12/1"), "Nobody held it")
	between := nextSecond()
	mistral, _ := s.StartJob(lab.NewJob("mistral", 1), "gpu-1", vfMAC)
	s.says(command("who", vfMAC), s.named("mistral"))

	askAll := func() {
		at := before.UTC().Format(time.RFC3339)
		for _, thing := range []string{
			vfMAC, "0200.0008.030a", "02-00-00-08-03-0A", pfMAC, "gpu-1", "gpu-1/rail0", "gpu-1/rail0v0",
			"leaf-7:Et12/1", "leaf-7.example.net:Ethernet12/1",
		} {
			assert.NotContains(t, s.says(command("who", thing, "--at", at), llamaRow("completed")), "mistral", thing)
			assert.NotContains(t, s.says(command("who", thing), string(mistral.UID)+" +running"), "llama", thing)
		}
		s.says(command("who", vfMAC, "--at", between.Format(time.RFC3339)), "Nobody held it")
		s.says(command("who", vfMAC, "--since", at), "llama", "mistral")
		assert.NotContains(t, s.says(command("who", vfMAC, "--at", "2h ago"), "^Not known"), "Nobody")

		tokyo := before.In(time.FixedZone("", 9*60*60))
		for _, typed := range []string{tokyo.Format(time.DateTime), tokyo.Format(time.TimeOnly)} {
			s.says(command("who", vfMAC, "--at", typed, "--tz", "Asia/Tokyo"), regexp.QuoteMeta(tokyo.Format(time.DateTime)+" JST (UTC+09:00)"), "llama")
		}

		for _, name := range []string{s.named("llama"), "llama", labtest.ID(llama)} {
			s.says(command("job", name, "--at", at),
				`^gpu-1 +rail0v0 +`+vfMAC+` +leaf-7.example.net:Ethernet12/1`, fmt.Sprintf(`^%s +%s +running +leaf-7`, s.named("bert"), bert.UID))
		}
		assert.NotContains(t, s.says(command("jobs", "--at", at), "llama .* completed", "bert .* running"), "mistral")
		assert.NotContains(t, s.says(command("jobs"), "mistral", "bert"), "llama")

		holders := asJSON[fabricapi.Holders](s, "who", "leaf-7:Et12/1", "--at", at)
		require.Len(t, holders.Holders, 1)
		assert.True(t, holders.Known && holders.At.Equal(before))
		assert.Equal(t, labtest.ID(llama), holders.Holders[0].ID)

		s.fails(command("who", "leaf-8:Et12/1"), "Did you mean", "leaf-7")
		s.fails(command("job", s.named("lama")), "Did you mean", s.named("llama"))
	}
	askAll()
	s.StopCollector()
	s.StartCollector()
	askAll()
}

func TestHistoryAddedToARunningInstallLearnsWhatIsOpen(t *testing.T) {
	t.Parallel()
	s := prepare(t)
	s.StartCollector("service::pipelines::logs::exporters: [cloudvision]")
	s.SetNodeState(lab.NodeInterfaceState, "gpu-1", lab.NIC{Name: "rail0", MAC: pfMAC, LLDP: lab.Heard("leaf-7", "Ethernet1")})
	job, _ := s.StartJob(lab.NewJob("llama", 1), "gpu-1", pfMAC)
	s.says(command("explain", "gpu-1"), "cloudvision +delivered")
	s.fails(command("jobs"), "add the job_history exporter")

	s.StopCollector()
	restore := s.withoutPermissions("service::pipelines::logs::exporters: [cloudvision, job_history]")
	assert.NotContains(t, s.says(command("jobs"), "^Not known: the jobs are not being watched"), "None ran")
	restore()
	s.StartCollector()
	s.says(command("who", "leaf-7:Et1"), labtest.ID(job)+" +running")
}

func TestATenantsTextStaysText(t *testing.T) {
	t.Parallel()
	s := prepare(t)
	s.StartCollector()
	job := lab.NewJob("llama", 1)
	job.Annotations = map[string]string{"fabric-jobs/name": "\u202eamall"}
	s.Run(s.NewPods(s.CreateJob(job), 1)[0], "gpu-1", vfMAC)
	for _, args := range [][]string{command("jobs"), command("jobs", "-o", "json"), command("explain", s.named("llama"))} {
		assert.NotContains(t, s.says(args, `\\u202eamall`), "\u202e")
	}
}
