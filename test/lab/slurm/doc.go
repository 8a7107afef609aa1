// Package slurm runs a private cluster of Debian's real Slurm: slurmctld, a slurmd for each of four nodes, and slurmrestd with JWT.
//
// It needs root, and the packages slurmctld, slurmd, slurmrestd and slurm-wlm-jwt-plugin. Every daemon listens on loopback only.
// All run on a made-up host, head, which has its own processes, users, /etc/slurm, /run and /home.
// So the machine is left as it was, any number of clusters can run at once, and the end of this process ends every daemon and job.
package slurm
