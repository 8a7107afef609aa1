package kinds

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
)

// costLimit allows a few passes over thousands of items, and stops a runaway expression within tens of milliseconds.
const costLimit = 100_000

const sumOverload = "list_sum"

// expression is one compiled field of a Spec.
type expression struct {
	key     string
	program cel.Program
}

// rules are a kind's expressions. One that the kind lacks has no program.
type rules struct {
	outcome, earlyOutcome, reason, suspended, startTime, endTime, expectedPods, queue expression
}

type compiler struct {
	env *cel.Env
	// checked saves compiling again what many kinds share.
	checked map[string]*cel.Ast
}

func newCompiler() (*compiler, error) {
	object := cel.MapType(cel.StringType, cel.DynType)
	env, err := cel.NewEnv(
		cel.Variable("metadata", object),
		cel.Variable("spec", object),
		cel.Variable("status", object),
		cel.Variable("conditions", object),
		cel.Variable("false_conditions", object),
		cel.Variable("version", cel.StringType),
		cel.OptionalTypes(),
		ext.Bindings(),
		ext.Math(),
		ext.Strings(),
		cel.Function("sum", cel.MemberOverload(sumOverload, []*cel.Type{cel.ListType(cel.DynType)}, cel.IntType, cel.UnaryBinding(sum))),
	)
	return &compiler{env: env, checked: map[string]*cel.Ast{}}, err
}

func sum(list ref.Val) ref.Val {
	var total ref.Val = types.IntZero
	for items := list.(traits.Lister).Iterator(); items.HasNext() == types.True && !types.IsError(total); {
		total = total.(types.Int).Add(items.Next())
	}
	return total
}

// costOfSum charges for each item, where CEL would charge 1 for the whole call.
func costOfSum(args []ref.Val, _ ref.Val) *uint64 {
	list, ok := args[0].(traits.Lister)
	if !ok {
		return nil
	}
	return new(uint64(list.Size().(types.Int)))
}

func (c *compiler) compileRules(spec *Spec) (rules, []error) {
	var errs []error
	field := func(key string, source *string, want ...*cel.Type) expression {
		if source == nil || strings.TrimSpace(*source) == "" {
			return expression{}
		}
		program, err := c.compile(*source, want)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", key, err))
		}
		return expression{key: key, program: program}
	}
	compiled := rules{
		outcome:      field("outcome", spec.Outcome, cel.StringType),
		earlyOutcome: field("early_outcome", spec.EarlyOutcome, cel.StringType),
		reason:       field("reason", spec.Reason, cel.StringType),
		suspended:    field("suspended", spec.Suspended, cel.BoolType),
		startTime:    field("start_time", spec.StartTime, cel.StringType, cel.TimestampType),
		endTime:      field("end_time", spec.EndTime, cel.StringType, cel.TimestampType),
		expectedPods: field("expected_pods", spec.ExpectedPods, cel.IntType),
		queue:        field("queue", spec.Queue, cel.StringType),
	}
	return compiled, errs
}

func (c *compiler) compile(source string, want []*cel.Type) (cel.Program, error) {
	ast := c.checked[source]
	if ast == nil {
		var issues *cel.Issues
		if ast, issues = c.env.Compile(source); issues.Err() != nil {
			return nil, issues.Err()
		}
		c.checked[source] = ast
	}
	if got := ast.OutputType(); !got.IsExactType(cel.DynType) && !slices.ContainsFunc(want, func(t *cel.Type) bool { return t.IsExactType(got) }) {
		return nil, fmt.Errorf("it gives %s, but must give %s", got, want[0])
	}
	return c.env.Program(ast, cel.CostLimit(costLimit), cel.CostTrackerOptions(interpreter.OverloadCostTracker(sumOverload, costOfSum)))
}
