// Package answers puts into words the statuses that several components have alike.
package answers

import (
	"fmt"

	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
)

const fixRefusal = "Mend what the error names. The newest records are kept and sent again. Avoid a restart until then"

// ExplainRefusal gives a step if the next component refuses a key's records, and none if err is nil.
func ExplainRefusal(err error) []fabricapi.Step {
	if err == nil {
		return nil
	}
	return []fabricapi.Step{{
		State: fabricapi.HeldBack, Reason: "next_component", Fix: fixRefusal,
		Detail: "The next component refuses its records: " + record.Truncate(err.Error()),
	}}
}

// CheckRefusals gives a failure if the next component refuses the records of any keys.
func CheckRefusals(keys int, err error) []fabricapi.Check {
	if keys == 0 {
		return nil
	}
	return []fabricapi.Check{{
		Name: "pipeline", Status: fabricapi.Failed, Fix: fixRefusal,
		Detail: fmt.Sprintf("The next component refuses records (keys that wait: %d): %s", keys, record.Truncate(err.Error())),
	}}
}

// CheckStorage says whether a component's state can be written.
func CheckStorage(status statestore.Status) fabricapi.Check {
	switch {
	case status.Extension == "":
		return fabricapi.Check{
			Name: "storage", Status: fabricapi.Warning, Detail: "No `storage` is set, so a restart forgets what was reported and what was still to be sent",
			Fix: "Set `storage: file_storage`, on a persistent volume",
		}
	case status.WriteError == nil:
		return fabricapi.Check{Name: "storage", Status: fabricapi.OK, Detail: status.Extension + " takes writes"}
	}
	fix := "Enlarge the volume (chart: `persistence.size`), or the extension's `max_size`"
	if status.Remote {
		fix = "See that the database is up and has room"
	}
	return fabricapi.Check{
		Name: "storage", Status: fabricapi.Failed, Detail: "Cannot write: " + status.WriteError.Error(),
		Fix: fix + ". Avoid a restart until then, as changes wait in memory",
	}
}

// PlanErrors takes the rows that a plan has rejected, and says where that is.
func PlanErrors(plan string, rejected []cabling.Rejection) (all []fabricapi.PlanError) {
	for _, row := range rejected {
		e := fabricapi.PlanError{
			Plan: plan, Line: row.Line, Node: row.Node, NIC: row.NIC, Switch: row.Switch, SwitchPort: row.Port, Problem: fabricapi.BadRow, Reason: row.Reason,
		}
		if row.Unknown {
			e.Problem = fabricapi.Unknown
		}
		all = append(all, e)
	}
	return all
}
