// Package incidents judges `diagnose` by made-up incidents. Played NICs go through the agent's monitor, the receivers, the processor and
// the history, on a fake clock.
//
// The generator decides what breaks, and what that does to the counters and the job. It takes its rates from wide ranges of its own, and
// imports none of the rules. No real NIC's counters went into it.
package incidents
