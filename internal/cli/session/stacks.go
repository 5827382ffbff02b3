package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/lake/s3lake"
	"hudi-sentinel/internal/stack"
)

// SeveralStacks annotates a command that takes --stack more than once.
const SeveralStacks = "several-stacks"

// stackRef is one stack of --stack, with the region and profile that are its own.
type stackRef struct{ name, region, profile string }

// parseStacks reads names with commas between them. A region= or profile= belongs to the name before it.
func parseStacks(given string) ([]stackRef, error) {
	var refs []stackRef
	for item := range strings.SplitSeq(given, ",") {
		key, value, isOption := strings.Cut(item, "=")
		key, value = usage.Trim(key), usage.Trim(value)
		switch last := len(refs) - 1; {
		case !isOption && key == "":
		case !isOption:
			refs = append(refs, stackRef{name: key})
		case last >= 0 && key == "region" && value != "" && refs[last].region == "":
			refs[last].region = value
		case last >= 0 && key == "profile" && value != "" && refs[last].profile == "":
			refs[last].profile = value
		default:
			return nil, usage.Errorf("--stack takes a NAME, and after it one region and one profile, as in prod,region=eu-west-1,profile=lake; not %q", item)
		}
	}
	if len(refs) == 0 && given != "" {
		return nil, usage.Errorf("--stack takes a NAME, not %q", given)
	}
	return slices.Compact(refs), nil
}

// label tells apart stacks of one name. An ARN gives its region and account.
func (r stackRef) label() string {
	parts := []string{r.name, r.region, r.profile}
	if arn := strings.Split(r.name, ":"); len(arn) == 6 && strings.HasPrefix(arn[5], "stack/") {
		parts = []string{strings.Split(arn[5], "/")[1], arn[3], arn[4]}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "/")
}

// use points the session at one stack.
func (s *Session) use(ref stackRef) {
	s.Target.Stack, s.Target.Region = ref.name, cmp.Or(ref.region, s.Target.Region)
	s.Drivers.S3.Profile = cmp.Or(ref.profile, s.Drivers.S3.Profile)
}

// HasSeveralStacks reports whether --stack names more than one.
func (s *Session) HasSeveralStacks() bool { return len(s.Target.stacks) > 1 }

// Source is one store of a fleet, with a session that is pointed at it.
type Source struct {
	*Session
	Store *health.Store

	label   string // empty unless there are several
	records []health.Record
}

// Sources reads the records of the store in use, or of each stack that --stack names.
// A stack among several that cannot be read is noted and left out, and unread says why.
func (s *Session) Sources(ctx context.Context) (sources []*Source, unread []string, err error) {
	if !s.HasSeveralStacks() {
		only := &Source{Session: s}
		return []*Source{only}, nil, only.read(ctx)
	}
	all, errs := make([]*Source, len(s.Target.stacks)), make([]error, len(s.Target.stacks))
	var reads sync.WaitGroup
	for i, ref := range s.Target.stacks {
		own := &Session{Screen: s.Screen, Target: Target{Region: s.Target.Region}, Drivers: Drivers{S3: &s3lake.Driver{Profile: s.Drivers.S3.Profile}}}
		own.use(ref)
		own.Carried = s.Carried + own.StoreFlags()
		all[i] = &Source{Session: own, label: ref.label()}
		reads.Go(func() { errs[i] = all[i].read(ctx) })
	}
	reads.Wait()
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	for i, source := range all {
		if errs[i] != nil {
			unread = append(unread, fmt.Sprintf("The stack %s could not be read, so its tables are missing: %v", source.label, errs[i]))
			s.Notef("%s", unread[len(unread)-1])
		} else if !slices.ContainsFunc(sources, source.sameStack) {
			sources = append(sources, source)
		}
	}
	if len(sources) == 0 {
		return nil, nil, usage.ExitFailed
	}
	return sources, unread, nil
}

func (s *Source) read(ctx context.Context) (err error) {
	if s.Store, err = s.HealthStore(ctx); err == nil {
		s.records, err = s.Store.List(ctx)
	}
	return err
}

// sameStack sees through two spellings of a stack, whose tables would count twice.
func (s *Source) sameStack(other *Source) bool {
	return s.cloud.stack.Outputs[stack.Topic] == other.cloud.stack.Outputs[stack.Topic]
}
