package doctor

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"hudi-sentinel/internal/render"
)

// metricDelay allows for CloudWatch's ingestion and the width of a period.
const metricDelay = 5 * time.Minute

// schedulePatience lets the schedule miss one run.
func (d Deployment) schedulePatience() time.Duration {
	return 2*d.Settings.TimelineInterval + metricDelay
}

// schedule finds the last run in the metric that each run emits. The records
// cannot tell, because events renew them too.
func (d Deployment) schedule(ctx context.Context) Check {
	check := Check{Name: "schedule", Subject: d.Stack.Name}
	interval := d.Settings.TimelineInterval
	window := max(24*time.Hour, 4*interval)
	last, err := d.lastScheduleRun(ctx, window)
	const remedy = "See that the stack's two schedule rules are enabled, and read the audit function's log."
	switch {
	case err != nil:
		return check.unchecked("cloudwatch:GetMetricStatistics", err)
	case last.IsZero():
		return check.untilAudited().is(Fail, remedy, "The schedule has not run in the last %s. It is due every %s.", render.Duration(window), render.Duration(interval))
	case d.Now.Sub(last) > d.schedulePatience():
		return check.is(Fail, remedy, "The schedule last ran %s. It is due every %s.", render.Ago(last, d.Now), render.Duration(interval))
	default:
		return check.pass("The schedule last ran %s.", render.Ago(last, d.Now))
	}
}

func (d Deployment) lastScheduleRun(ctx context.Context, window time.Duration) (time.Time, error) {
	// One call returns at most 1,440 periods.
	period := (window / 1400).Truncate(time.Minute) + time.Minute
	out, err := cloudwatch.NewFromConfig(d.AWS).GetMetricStatistics(ctx, &cloudwatch.GetMetricStatisticsInput{
		Namespace:  aws.String(render.Namespace),
		MetricName: aws.String("ScheduleRuns"),
		Dimensions: []types.Dimension{{Name: aws.String("Stack"), Value: &d.Stack.Name}},
		StartTime:  aws.Time(d.Now.Add(-window)),
		EndTime:    aws.Time(d.Now.Add(time.Minute)),
		Period:     aws.Int32(int32(period.Seconds())),
		Statistics: []types.Statistic{types.StatisticSum},
	})
	if err != nil {
		return time.Time{}, err
	}
	var last time.Time
	for _, point := range out.Datapoints {
		if at := aws.ToTime(point.Timestamp); aws.ToFloat64(point.Sum) > 0 && at.After(last) {
			last = at
		}
	}
	return last, nil
}
