package slurm

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// Run is one run of a job's script, as that script wrote it down.
type Run struct {
	JobID int
	// Restarts is how often the job was requeued before.
	Restarts int
	Nodes    []string
	// End is zero until WaitForEnd.
	Start, End time.Time
}

// Submit queues a job as User, with options of sbatch, and gives its id. The job runs until Exit, or until Slurm ends it.
func (c *Cluster) Submit(ctx context.Context, options ...string) (int, error) {
	command := append([]string{"sbatch", "--parsable", "--account=" + Account, "--chdir=/home/" + User}, options...)
	id, err := c.run(ctx, User, append(command, "/etc/slurm/job.sh")...)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(id)
}

// AsUser runs a command such as scancel as User, and gives its output.
func (c *Cluster) AsUser(ctx context.Context, command ...string) (string, error) {
	return c.run(ctx, User, command...)
}

// WaitForState waits until squeue shows a job in one of the states, such as PENDING. A job that Slurm has forgotten has the state "".
func (c *Cluster) WaitForState(ctx context.Context, jobID int, states ...string) error {
	return lab.WaitFor(ctx, func(ctx context.Context) error {
		// With --jobs, squeue would take an array's id for all its tasks, and fail for a job that is forgotten.
		list, err := c.AsUser(ctx, "squeue", "--noheader", "--states=all", "--format=%A=%T")
		_, rest, _ := strings.Cut("\n"+list, fmt.Sprintf("\n%d=", jobID))
		if state, _, _ := strings.Cut(rest, "\n"); err == nil && !slices.Contains(states, state) {
			return fmt.Errorf("job %d is %q, and not one of %q", jobID, state, states)
		}
		return err
	})
}

// Release lets a requeued job start again, which Slurm would put off for two minutes.
func (c *Cluster) Release(ctx context.Context, jobID int) error {
	if err := c.WaitForState(ctx, jobID, "PENDING"); err != nil {
		return err
	}
	_, err := c.AsUser(ctx, "scontrol", "update", "JobId="+strconv.Itoa(jobID), "StartTime=now")
	return err
}

// WaitForStart waits until a job's script runs, after so many requeues.
func (c *Cluster) WaitForStart(ctx context.Context, jobID, restarts int) (*Run, error) {
	run := &Run{JobID: jobID, Restarts: restarts}
	words, err := c.waitForLine(ctx, run, "start")
	if err != nil {
		return nil, err
	}
	run.Nodes = words[1:]
	return run, run.Start.UnmarshalText([]byte(words[0]))
}

// Exit tells a run's script to exit with a code.
func (c *Cluster) Exit(ctx context.Context, run *Run, code int) error {
	_, err := c.AsUser(ctx, "sh", "-c", fmt.Sprintf("echo %d >%s", code, run.file("exit")))
	return err
}

// WaitForEnd waits until a run's script has ended, for whatever reason, and sets its End.
func (c *Cluster) WaitForEnd(ctx context.Context, run *Run) error {
	words, err := c.waitForLine(ctx, run, "end")
	if err != nil {
		return err
	}
	return run.End.UnmarshalText([]byte(words[0]))
}

func (c *Cluster) waitForLine(ctx context.Context, run *Run, kind string) (words []string, err error) {
	err = lab.WaitFor(ctx, func(context.Context) error {
		line, err := os.ReadFile(c.path(run.file(kind)))
		if words = strings.Fields(string(line)); err == nil && len(words) == 0 {
			return fmt.Errorf("%s is empty", run.file(kind))
		}
		return err
	})
	return words, err
}

// file names one of those through which job.sh talks to us.
func (r *Run) file(kind string) string {
	return fmt.Sprintf("/home/%s/%d.%d.%s", User, r.JobID, r.Restarts, kind)
}
