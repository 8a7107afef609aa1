package page

import (
	"context"
	"net/http"
	"net/url"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// rowsOfAnUpload is how many are shown of each list. They come on one page, as the next would need the file again.
const rowsOfAnUpload = 2000

type portsBody struct {
	Form thingsForm
	// AllURL and ProblemsURL choose which ports are listed. UploadURL takes a plan.
	AllURL, ProblemsURL, UploadURL string
	// Plan names the one that was uploaded, if any. NotShown counts the rows that its view leaves out.
	Plan       string
	NotShown   int
	List       *fabricapi.PortList
	Ports      paged[portRow]
	PlanErrors paged[fabricapi.PlanError]
}

type portRow struct {
	fabricapi.Port
	Links   portLinks
	Heard   bool
	Holders []portHolder
}

type portHolder struct {
	Job      link
	Inferred bool
}

func newPortsView(r *request) (view, *portsBody) {
	pages := []string{"ports", "rows"}
	body := &portsBody{
		Form:   newThingsForm(r),
		AllURL: r.without(append(pages, fabricapi.ParamProblems)...), ProblemsURL: r.change(url.Values{fabricapi.ParamProblems: {"true"}}, pages...), UploadURL: r.without(pages...),
	}
	return view{template: "ports.html", Title: "Ports and cables", Body: body}, body
}

func (s *server) ports(ctx context.Context, r *request) view {
	v, body := newPortsView(r)
	list, ports, err := askPage(ctx, r, paging{param: "ports", anchor: "ports", size: 100}, s.service.Ports, fabricapi.Query{Things: r.things(), At: r.at, Problems: body.Form.OnlyProblems},
		func(list *fabricapi.PortList) ([]fabricapi.HeldPort, int) { return list.Ports, list.Omitted })
	if err != nil {
		v.status = body.Form.fail(r, err)
		return v
	}
	v.Moment, body.List, body.Ports = &list.Moment, list, mapPage(ports, r.portRow)
	body.PlanErrors = pageOf(r, paging{param: "rows", anchor: "plan-errors", size: 50}, list.PlanErrors)
	return v
}

// portsAgainstPlan shows the problems that the ports have by a plan that was uploaded. The plan is not kept.
func (s *server) portsAgainstPlan(ctx context.Context, r *request, upload *http.Request) view {
	v, body := newPortsView(r)
	plan, err := readUpload(upload)
	if err == nil {
		body.List, err = s.service.Ports(ctx, fabricapi.Query{Things: r.things(), At: r.at, Problems: true, Plan: plan, Limit: rowsOfAnUpload})
	}
	if err != nil {
		v.status = body.Form.fail(r, err)
		return v
	}
	rejected := body.List.PlanErrors[:min(len(body.List.PlanErrors), rowsOfAnUpload)]
	v.Moment, body.Plan, body.Form.OnlyProblems = &body.List.Moment, plan.Name, true
	body.Ports, body.PlanErrors.Items = mapPage(paged[fabricapi.HeldPort]{Items: body.List.Ports}, r.portRow), rejected
	body.NotShown = body.List.Omitted + len(body.List.PlanErrors) - len(rejected)
	return v
}

// readUpload reads the form as a stream. The standard way would put a large file on disk, which the collector may not have.
func readUpload(upload *http.Request) (*fabricapi.PlanFile, error) {
	if form, err := upload.MultipartReader(); err == nil {
		if part, err := form.NextPart(); err == nil && part.FileName() != "" {
			return fabricapi.ReadPlanFile(part.FileName(), part)
		}
	}
	return nil, fabricapi.Errorf(fabricapi.Invalid, "choose a CSV file with the columns node, nic, switch and port")
}

func (r *request) portRow(port fabricapi.HeldPort) portRow {
	heardSwitch, _ := port.Heard()
	row := portRow{Port: port.Port, Links: r.portLinks(port.Port, r.at), Heard: heardSwitch != ""}
	for _, holder := range port.Holders {
		run := fabricapi.Run{ID: holder.ID, Cluster: port.Cluster, Namespace: holder.Namespace, Name: holder.Name, Aliases: []string{holder.Alias}}
		row.Holders = append(row.Holders, portHolder{r.runLink(run, r.at), holder.Inferred})
	}
	return row
}
