package page

import (
	"context"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

type impactBody struct {
	Form   thingsForm
	Things []fabricapi.Thing
	Jobs   paged[fabricapi.ImpactedJob]
}

func (s *server) impact(ctx context.Context, r *request) view {
	body := &impactBody{Form: newThingsForm(r)}
	v := view{template: "impact.html", Title: "Impact of a change", Body: body}
	if r.things() == nil {
		return v
	}
	impact, jobs, err := askPage(ctx, r, paging{param: "jobs", anchor: "jobs", size: 100}, s.service.Impact, fabricapi.Query{Things: r.things(), At: r.at},
		func(impact *fabricapi.Impact) ([]fabricapi.ImpactedJob, int) { return impact.Jobs, impact.Omitted })
	if err != nil {
		v.status = body.Form.fail(r, err)
	} else {
		v.Moment, body.Things, body.Jobs = &impact.Moment, impact.Things, jobs
	}
	return v
}
