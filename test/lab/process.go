package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Process is a child program. On Linux it dies with this process, however that ends.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	// exitErr may be read once exited is closed.
	exited  chan struct{}
	exitErr error
}

// StartProcess runs a program, with env on top of this process's environment, and appends its output to logPath.
func StartProcess(logPath string, env []string, program string, args ...string) (*Process, error) {
	cmd := exec.Command(program, args...) //nolint:noctx // The child lives until it is stopped, not for one call.
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), env...), childAttributes()
	return startCommand(logPath, cmd)
}

func startCommand(logPath string, cmd *exec.Cmd) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd.Stdout, cmd.Stderr = log, log
	p := &Process{cmd: cmd, logPath: logPath, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux kills the child when the thread that started it ends, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.exitErr = cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// PID gives the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log gives all that was written to the log file, by earlier processes too.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// Running reports whether the process has yet to exit. A nil Process is not running.
func (p *Process) Running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// WaitFor is like the function of that name, but gives up as soon as the process exits.
func (p *Process) WaitFor(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-p.exited:
			cancel(fmt.Errorf("%s ended with %s", p.name(), p.cmd.ProcessState))
		case <-ctx.Done():
		}
	}()
	return WaitFor(ctx, check)
}

// WaitReady waits for a starting process to pass check. If it does not, it is killed, and the error ends with its log.
func (p *Process) WaitReady(ctx context.Context, check func(context.Context) error) error {
	if err := p.WaitFor(ctx, check); err != nil {
		p.Kill()
		lines := strings.Split(p.Log(), "\n")
		return fmt.Errorf("starting %s: %w\n%s", p.name(), err, strings.Join(lines[max(0, len(lines)-30):], "\n"))
	}
	return nil
}

// Terminate sends SIGTERM and waits. It gives an error unless the process exits in time and with success.
func (p *Process) Terminate() error {
	p.signal(syscall.SIGTERM)
	select {
	case <-p.exited:
		if p.exitErr != nil {
			return fmt.Errorf("%s: %w", p.name(), p.exitErr)
		}
		return nil
	case <-time.After(Patience):
		// A Go program answers SIGQUIT by writing its goroutines to the log.
		p.signal(syscall.SIGQUIT)
		time.Sleep(time.Second)
		p.Kill()
		return errors.New(p.name() + " did not exit after SIGTERM")
	}
}

// Kill sends SIGKILL and waits, if the process is running.
func (p *Process) Kill() {
	if p.Running() {
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

// Freeze stops the process where it is, with its connections open, until Wake.
func (p *Process) Freeze() { p.signal(syscall.SIGSTOP) }

// Wake lets a frozen process go on.
func (p *Process) Wake() { p.signal(syscall.SIGCONT) }

func (p *Process) signal(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal) // It fails only if the process has exited.
}

func (p *Process) name() string { return filepath.Base(p.cmd.Path) }
